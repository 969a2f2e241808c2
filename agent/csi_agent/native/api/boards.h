// The datagrams in which ready-made ESP32 firmwares send CSI over WiFi.
#pragma once
#include "decoder.h"

enum board_firmware {
    BOARD_UNKNOWN,
    BOARD_CHATTER,  // RuView's other messages, such as vital signs, which hold no CSI
    BOARD_RUVIEW,
    BOARD_MICRO_ESPECTRE,
    BOARD_ESPECTRE,
};

// Who sent a datagram. `number` is what the board calls itself; 0 if its firmware does not say.
enum board_firmware board_recognise(const uint8_t *data, size_t size, uint64_t *number);

// What is remembered of one board. Start with zeros.
struct board {
    uint64_t lost, repeated;
    uint64_t missing;  // bit n: the record n before `counter` has not come
    uint32_t counter;  // the highest so far
    bool counting, timing;
    double latest;              // the time of its latest datagram
    double seconds, datagrams;  // fading sums, whose ratio is its usual interval
};

// Queues the records of `count` datagrams from one board, which lie end to end in `data`.
// `arrivals` ascend, in seconds, and are overwritten.
void board_decode(struct decoder *decoder, struct board *board, const uint8_t *data,
                  const uint32_t *sizes, double *arrivals, size_t count);
