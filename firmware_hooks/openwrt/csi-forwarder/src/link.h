// One connection to the agent. Functions return NULL, or what went wrong.
#pragma once
#include "wire.h"

struct link {
    const char *host, *port, *secret;
    struct identity identity;
    int socket;
    uint8_t key[HMAC_BYTES];
    uint32_t frames;
};

const char *fill_randomly(void *bytes, size_t size);

// Connects, and has both ends prove that they know the secret.
const char *link_open(struct link *link);
const char *link_send(struct link *link, struct frame *frame);
void link_close(struct link *link);
