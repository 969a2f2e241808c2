// An ESP32's CSI buffer, however it travelled: as a serial line, a table's row or a datagram.
#pragma once
#include "queue.h"

// What the firmware said about a buffer. All may be left zero, but `rssi` is NaN if unknown.
struct esp32_frame {
    uint64_t sender;
    double t;
    float rssi;
    int channel;
    enum esp32_style assumed;  // the order to take if the null tones do not show one
    int assumed_field;         // and the first training field's size then; 0 for the usual 64
    bool has_nulls;            // It is the chip's whole buffer: nothing has dropped null tones.
    bool errored;
};

// Queues `count` values as ESP-IDF stores them: imaginary first, or the bytes of 12-bit words.
// The count is even, and at most ESP32_MOST_VALUES.
void esp32_queue_stored(struct decoder *decoder, const struct esp32_frame *frame,
                        const float *values, int count);
// The same, from the buffer itself. One of an impossible length is counted as skipped.
void esp32_queue_bytes(struct decoder *decoder, const struct esp32_frame *frame,
                       const int8_t *bytes, size_t count);

// Since April 2026 esp-csi prints the frame's format, which has four bits, as its `rx_state`.
INLINE bool esp32_is_error(double state) { return state < 0 || state > 15; }
