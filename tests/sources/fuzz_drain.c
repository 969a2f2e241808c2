// Sends seeded, mangled messages to both drains, and checks that only whole records come out.
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/drain.h"

enum { LONGEST = 5000, CAPACITY = 140000, INDEX = 26, BURST = 40 };
static uint8_t message[LONGEST];

static size_t any_length(void) { return 1 + rand() % (rand() % 8 ? 200 : LONGEST); }

static void mangle(size_t at, size_t span) {
    while (rand() % 2) message[at + rand() % span] = rand();
}

static long connector(const int *pair, uint8_t *out) {
    static struct connector_tally tally = {.counter = -1};
    for (int i = 0; i < BURST; i++) {
        size_t length = any_length();
        memcpy(message + 16, (uint32_t[]){INDEX, 1}, 8);
        memcpy(message + 32, &(uint16_t){length - 36}, 2);
        message[36] = 0xBB;
        mangle(16, 28);
        send(pair[0], message, length, MSG_DONTWAIT);
    }
    long size = drain_connector(pair[1], INDEX, out, CAPACITY, &tally), at = 0;
    while (at < size) at += 2 + (out[at] << 8 | out[at + 1]);
    assert(at == size);
    return size;
}

// The device ends with EAGAIN when it is empty, and the outlet keeps each write apart.
static long ath9k(const int *device, const int *outlet, uint8_t *out) {
    static struct ath9k_tally tally;
    for (int i = 0; i < BURST; i++) {
        size_t length = 1 + any_length() % (LONGEST - 1);
        if (length >= 2) memcpy(message + length - 2, &(uint16_t){length - 2}, 2);
        mangle(length - 1, 1);
        send(device[0], message, length, 0);
    }
    assert(drain_ath9k(device[1], outlet[0], 60, &tally));
    long total = 0;
    for (long size; (size = read(outlet[1], out, CAPACITY)) > 0; total += size)
        assert(size - 2 == (out[0] | out[1] << 8) || size - 2 == (out[1] | out[0] << 8));
    return total;
}

int main(int argc, char **argv) {
    int pairs[3][2];
    for (int i = 0; i < 3; i++) assert(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pairs[i]));
    uint8_t *out = malloc(CAPACITY);
    long from_connector = 0, from_ath9k = 0;
    for (long left = atol(argv[argc - 1]); left > 0; left -= BURST) {
        from_connector |= connector(pairs[0], out);
        from_ath9k |= ath9k(pairs[1], pairs[2], out);
    }
    free(out);
    return !(from_connector && from_ath9k);
}
