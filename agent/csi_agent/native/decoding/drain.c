// In C because a system call and a Python object per packet would cost more than all the sensing.
#define _GNU_SOURCE
#include "api/drain.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { AT_ONCE = 32, SLOT = 4096 };

// Receives up to AT_ONCE waiting datagrams, each into its own slot. Gives how many, or -errno.
static int receive(int socket, uint8_t *slots, struct mmsghdr *messages) {
    struct iovec vectors[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) {
        vectors[i] = (struct iovec){.iov_base = slots + i * SLOT, .iov_len = SLOT};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1}};
    }
    int count = recvmmsg(socket, messages, AT_ONCE, MSG_DONTWAIT, NULL);
    return count >= 0 ? count : errno == EAGAIN || errno == EINTR ? 0 : -errno;
}

// A netlink header and a connector header, in host order.
struct connector_header {
    uint8_t netlink[16];
    uint32_t index, value, sequence, acknowledge;
    uint16_t length, flags;
};

static void count_missed(const uint8_t *record, size_t length, struct connector_tally *tally) {
    enum { CSI_CODE = 0xBB, COUNTER_AT = 5 };
    if (record[0] != CSI_CODE || length < COUNTER_AT + 2) return;
    uint16_t counter = record[COUNTER_AT] | record[COUNTER_AT + 1] << 8;
    uint16_t gap = counter - tally->counter - 1;
    // A counter that goes back, or starts again, belongs to a driver that was loaded anew.
    if (tally->counter >= 0 && gap < 0x8000 && counter > 1) tally->missed += gap;
    tally->counter = counter;
}

long drain_connector(int socket, uint32_t index, uint8_t *out, size_t capacity,
                     struct connector_tally *tally) {
    size_t size = 0;
    int count = AT_ONCE;
    while (count == AT_ONCE && capacity - size >= AT_ONCE * SLOT) {
        struct mmsghdr messages[AT_ONCE];
        uint8_t *slots = out + size;  // Records shrink in framing, so they are packed in place.
        while ((count = receive(socket, slots, messages)) == -ENOBUFS) tally->overflows++;
        if (count < 0) return count;
        for (int i = 0; i < count; i++) {
            struct connector_header header;
            const uint8_t *slot = slots + i * SLOT, *record = slot + sizeof header;
            if (messages[i].msg_len < sizeof header) continue;
            memcpy(&header, slot, sizeof header);
            if (header.index != index || header.value != 1) continue;
            if (!header.length || header.length > messages[i].msg_len - sizeof header) {
                tally->malformed++;
                continue;
            }
            count_missed(record, header.length, tally);
            out[size++] = header.length >> 8;
            out[size++] = header.length & 0xFF;
            memmove(out + size, record, header.length);
            size += header.length;
        }
    }
    return size;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

// Writes a record whole or not at all. Gives 0 or errno.
static int write_record(int pipe, const uint8_t *record, size_t length, struct ath9k_tally *tally) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(pipe, record + done, length - done);
        if (written >= 0) {
            done += written;
        } else if (errno != EAGAIN) {
            return errno;
        } else if (!done) {
            tally->dropped++;
            break;
        } else {  // Only a record above PIPE_BUF is ever cut.
            poll(&(struct pollfd){.fd = pipe, .events = POLLOUT}, 1, -1);
        }
    }
    return 0;
}

int drain_ath9k(int device, int pipe, double silence_seconds, struct ath9k_tally *tally) {
    // The driver copies a whole record, up to its staging size, whatever count it is given.
    enum { STAGING = 20480, HEADER = 25, TRAILER = 2, IDLE_MS = 10 };
    uint8_t framed[TRAILER + STAGING], *record = framed + TRAILER;
    double heard = seconds();
    while (seconds() - heard < silence_seconds) {
        ssize_t length = read(device, record, STAGING);
        if (length < 0 && errno != EINTR) return errno;
        if (length <= 0) {  // A timeout or a signal, never the end. See if anyone still listens.
            if (poll(&(struct pollfd){.fd = pipe}, 1, IDLE_MS) > 0) return EPIPE;
            continue;
        }
        heard = seconds();
        if (length < HEADER + TRAILER) {
            tally->malformed++;
            continue;
        }
        // The trailer holds the record's length, which is just what a log file puts in front.
        memcpy(framed, record + length - TRAILER, TRAILER);
        ssize_t little = framed[0] | framed[1] << 8, big = framed[1] | framed[0] << 8;
        if (little != length - TRAILER && big != length - TRAILER) {
            tally->malformed++;
            continue;
        }
        int error = write_record(pipe, framed, length, tally);
        if (error) return error;
    }
    return 0;
}
