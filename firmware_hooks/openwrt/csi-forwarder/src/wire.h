// The messages between router and agent, as docs/openwrt.md describes them.
#pragma once
#include "hmac.h"

enum { VERSION = 1, NONCE_BYTES = 16, NAME_BYTES = 32, MAX_RECORDS_BYTES = 1 << 20 };
enum { WELCOME, WRONG_SECRET, NAME_TAKEN, TOO_MANY_ROUTERS };

struct challenge {
    uint8_t magic[4], version, nonce[NONCE_BYTES];
};

struct identity {
    uint8_t run[8]; // new at each start, so that the agent knows when `total` starts again
    char name[NAME_BYTES];
};

struct hello {
    struct challenge challenge;
    struct identity identity;
    uint8_t proof[HMAC_BYTES];
};

struct verdict {
    uint8_t answer, proof[HMAC_BYTES];
};

struct frame {
    uint32_t number; // within this connection
    uint32_t size;   // of the records
    uint32_t count;  // of the records
    uint32_t total;  // records read in this run, sent or not: the agent works out the losses
    uint8_t records[MAX_RECORDS_BYTES + HMAC_BYTES]; // and their tag after them
};
