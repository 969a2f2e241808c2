// `pings HOST RATE [INTERFACE]`: firmware_hooks/pings.py for a router with no Python. Needs root.
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { ECHO_V4 = 8, ECHO_V6 = 128, MAX_RATE = 1000, SECOND_NS = 1000000000 };

struct echo {
    uint8_t type, code;
    uint16_t checksum, identifier, sequence;
    uint8_t payload[56];
};

static struct echo echo(uint8_t type, uint16_t identifier, uint16_t sequence) {
    // The payload adds nothing to the sum. For IPv6 the kernel fills it in.
    uint16_t checksum = 0xFFFF - ((type << 8) + identifier + sequence) % 0xFFFF;
    return (struct echo){type, 0, htons(checksum), htons(identifier), htons(sequence), {0}};
}

// Returns why it had to stop.
static const char *keep_pinging(const char *host, int rate, const char *interface) {
    struct addrinfo wanted = {.ai_socktype = SOCK_DGRAM}, *peer;
    int error = getaddrinfo(host, NULL, &wanted, &peer);
    if (error)
        return gai_strerror(error);
    int v6 = peer->ai_family == AF_INET6;
    int link = socket(peer->ai_family, SOCK_RAW, v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
    if (link < 0 || setsockopt(link, SOL_SOCKET, SO_BINDTODEVICE, interface, strlen(interface)))
        return strerror(errno);

    struct timespec period = {.tv_sec = 1 / rate, .tv_nsec = SECOND_NS / rate % SECOND_NS};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (timer < 0 || timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL))
        return strerror(errno);
    uint16_t identifier = getpid();
    for (uint16_t sequence = 0;; sequence++) {
        struct echo request = echo(v6 ? ECHO_V6 : ECHO_V4, identifier, sequence);
        ssize_t sent =
            sendto(link, &request, sizeof request, MSG_DONTWAIT, peer->ai_addr, peer->ai_addrlen);
        if (sent < 0 && errno == ENODEV) // A link that is down comes back; a removed one does not.
            return strerror(errno);
        uint64_t periods; // No burst makes up for a stall.
        if (read(timer, &periods, sizeof periods) < 0 && errno != EINTR)
            return strerror(errno);
    }
}

int main(int argc, char **argv) {
    int rate = argc == 3 || argc == 4 ? atoi(argv[2]) : 0;
    if (rate < 1 || rate > MAX_RATE) {
        fputs("usage: pings HOST RATE [INTERFACE], with a RATE from 1 to 1000\n", stderr);
        return 2;
    }
    const char *problem = keep_pinging(argv[1], rate, argc == 4 ? argv[3] : "");
    fprintf(stderr, "radio: cannot ping %s: %s\n", argv[1], problem);
    return 1;
}
