// Sends an ath9k router's CSI records, without frame payloads, to a csi-agent.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "link.h"
#include "radio.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum { TICK_US = 200000, HEARTBEAT_TICKS = 10, LAST_RETRY_SECONDS = 4, MIN_SECRET_BYTES = 16 };

static uint32_t sent;

// Returns why it had to stop.
static const char *forward(struct link *link) {
    // What piled up while the agent was away would be taken for the present, so it is dropped.
    struct frame *frame = radio_take();
    fprintf(stderr, "connected to %s as %s; %u of %u records were not sent\n", link->host,
            link->identity.name, (unsigned)(frame->total - sent), (unsigned)frame->total);
    frame->size = frame->count = 0;
    for (unsigned tick = 0;; tick++) {
        if (frame->count || tick % HEARTBEAT_TICKS == 0) {
            uint32_t count = frame->count;
            const char *problem = link_send(link, frame);
            if (problem)
                return problem;
            sent += count;
        }
        usleep(TICK_US);
        frame = radio_take();
    }
}

static void keep_forwarding(struct link *link) {
    const char *reported = NULL;
    usleep(TICK_US); // Let the driver's ring give up its stale records first.
    for (unsigned delay = 1;; delay += delay < LAST_RETRY_SECONDS) {
        const char *problem = link_open(link);
        if (!problem) {
            problem = forward(link);
            reported = NULL;
            delay = 1;
        }
        link_close(link);
        if (problem != reported)
            fprintf(stderr, "%s port %s: %s; trying again\n", link->host, link->port, problem);
        reported = problem;
        sleep(delay);
    }
}

static const char *configure(struct link *link, const char *name) {
    size_t length = strlen(name);
    int port = strspn(link->port, "0123456789") == strlen(link->port) ? atoi(link->port) : 0;
    if (!*link->host)
        return "the host must be the agent's name or address";
    if (port < 1 || port > 65535)
        return "the port must be a number from 1 to 65535";
    if (!length || length >= NAME_BYTES || strspn(name, NAME_LETTERS) != length)
        return "the name must be 1 to 31 letters, digits, - or _";
    if (!link->secret || strlen(link->secret) < MIN_SECRET_BYTES)
        return "the secret (CSI_SECRET) must be the agent's, of at least 16 characters";
    memcpy(link->identity.name, name, length);
    return fill_randomly(link->identity.run, sizeof link->identity.run);
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fputs("usage: CSI_SECRET=... csi-forwarder HOST PORT NAME [DEVICE]\n", stderr);
        return 2;
    }
    struct link link = {
        .host = argv[1], .port = argv[2], .secret = getenv("CSI_SECRET"), .socket = -1};
    const char *problem = configure(&link, argv[3]);
    if (!problem && radio_start(argc == 5 ? argv[4] : "/dev/CSI_dev"))
        problem = "cannot start a thread";
    if (!problem)
        keep_forwarding(&link);
    fprintf(stderr, "csi-forwarder: %s\n", problem);
    return 1;
}
