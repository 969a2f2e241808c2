#include "link.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

const char *fill_randomly(void *bytes, size_t size) {
    int device = open("/dev/urandom", O_RDONLY);
    ssize_t got = read(device, bytes, size);
    close(device);
    return got == (ssize_t)size ? NULL : "cannot read /dev/urandom";
}

static const char *failure(void) {
    return errno == EAGAIN || errno == EINPROGRESS ? "no answer in time" : strerror(errno);
}

static const char *receive(struct link *link, void *bytes, size_t size) {
    ssize_t got = recv(link->socket, bytes, size, MSG_WAITALL);
    return got == (ssize_t)size ? NULL : got < 0 ? failure() : "the agent hung up";
}

static const char *transmit(struct link *link, const void *bytes, size_t size) {
    ssize_t sent = send(link->socket, bytes, size, MSG_NOSIGNAL);
    return sent == (ssize_t)size ? NULL : sent < 0 ? failure() : "the agent stopped reading";
}

static const char *dial(struct link *link) {
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    unsigned patience_ms = PATIENCE_SECONDS * 1000;
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *addresses;
    int error = getaddrinfo(link->host, link->port, &wanted, &addresses);
    if (error)
        return gai_strerror(error);
    const char *problem = "no address";
    for (struct addrinfo *address = addresses; address && problem; address = address->ai_next) {
        link_close(link);
        link->socket = socket(address->ai_family, SOCK_STREAM, 0);
        setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        setsockopt(link->socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms, sizeof patience_ms);
        problem = connect(link->socket, address->ai_addr, address->ai_addrlen) ? failure() : NULL;
    }
    freeaddrinfo(addresses);
    return problem;
}

static const char *judge(const struct link *link, const struct verdict *verdict) {
    if (verdict->answer == WRONG_SECRET)
        return "the agent has another secret; set the same one on both";
    uint8_t expected[HMAC_BYTES], difference = 0;
    hmac(link->key, HMAC_BYTES, &verdict->answer, 1, expected);
    for (int i = 0; i < HMAC_BYTES; i++)
        difference |= expected[i] ^ verdict->proof[i];
    if (difference)
        return "the other end does not know the secret; nothing was sent to it";
    if (verdict->answer == NAME_TAKEN)
        return "another router is connected under this name; give each its own";
    return verdict->answer == WELCOME ? NULL : "the agent takes no more routers";
}

const char *link_open(struct link *link) {
    struct {
        struct challenge agent;
        struct hello router;
    } said = {.router.challenge = {.magic = {'C', 'S', 'I', 'F'}, .version = VERSION},
              .router.identity = link->identity};
    struct verdict verdict;
    const char *problem;
    if ((problem = fill_randomly(said.router.challenge.nonce, NONCE_BYTES)) ||
        (problem = dial(link)) || (problem = receive(link, &said.agent, sizeof said.agent)))
        return problem;
    if (memcmp(&said.agent, &said.router.challenge, offsetof(struct challenge, nonce)))
        return "the other end is no csi-agent of this version; check the port";
    hmac(link->secret, strlen(link->secret), &said, sizeof said - HMAC_BYTES, link->key);
    hmac(link->key, HMAC_BYTES, "router", 6, said.router.proof);
    link->frames = 0;
    if ((problem = transmit(link, &said.router, sizeof said.router)) ||
        (problem = receive(link, &verdict, sizeof verdict)))
        return problem;
    return judge(link, &verdict);
}

const char *link_send(struct link *link, struct frame *frame) {
    size_t size = offsetof(struct frame, records) + frame->size;
    frame->number = htole32(link->frames++);
    frame->size = htole32(frame->size);
    frame->count = htole32(frame->count);
    frame->total = htole32(frame->total);
    hmac(link->key, HMAC_BYTES, frame, size, (uint8_t *)frame + size);
    return transmit(link, frame, size + HMAC_BYTES);
}

void link_close(struct link *link) {
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}
