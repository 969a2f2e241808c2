// Moves records from the kernel's transports into the framing of their log files.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Counts that the caller collects and clears.
struct connector_tally {
    uint32_t overflows;  // times that the socket's buffer was found to have been full
    uint32_t missed;     // records that the driver counted but that never came
    uint32_t malformed;
    int32_t counter;  // of the last CSI record; start at -1
};

// Takes what waits on an Intel 5300's connector socket. Gives the bytes written, or -errno.
long drain_connector(int socket, uint32_t index, uint8_t *out, size_t capacity,
                     struct connector_tally *tally);

// Counts that only grow, since another thread reads them.
struct ath9k_tally {
    uint32_t dropped;  // because the pipe was full
    uint32_t malformed;
};

// Copies ath9k records into a non-blocking pipe. Gives 0 once the device has been silent for
// so long, or errno.
int drain_ath9k(int device, int pipe, double silence_seconds, struct ath9k_tally *tally);
