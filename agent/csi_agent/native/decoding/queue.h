// What the scanners share: a decoder's state, and its queue of decoded packets.
#pragma once
#include "api/clock.h"
#include "api/decoder.h"
#include "bytes.h"

#define PCAP_INTERFACES 32

struct packet {
    struct kind kind;
    bool taken;
    float rssi;
    uint64_t sender;
    double t;
    struct packed packed;
    size_t start;  // of its values in the queue, if they are not packed
};

struct decoder {
    struct tally tally;
    struct clock clock;
    double arrival;
    int64_t began_us;  // the time before this scan
    bool more_follows;
    bool lost;  // within damaged bytes that are already counted

    struct packet *packets;
    size_t count, capacity, first_waiting;
    float *values;
    size_t values_used, values_capacity;

    // What some radios' scanners remember from one record to the next.
    struct gather *gather;
    uint64_t intel5300_sender;
    enum nexmon_chip nexmon_chip;
    struct {
        bool next_generation, big;
        uint32_t interfaces;
        struct {
            uint32_t link;
            uint64_t ticks_per_second;
        } interface[PCAP_INTERFACES];
    } pcap;
};

// Queues a packet and gives the place for its values, [tone][rx][tx][re, im]; NULL without memory.
float *queue_add(struct decoder *decoder, const struct packet *packet);
// Queues a packet whose values are `packed`.
void queue_add_packed(struct decoder *decoder, const struct packet *packet);
// The time of the next packet. A clock that `wraps` has 32 bits.
double queue_time(struct decoder *decoder, int64_t clock_us, bool wraps);
// The sum in dB of the powers that are not `absent`; NaN if all are.
float total_db(const int *powers_db, int count, int absent);
// 0 if no WiFi channel is at that frequency.
int16_t wifi_channel(int mhz);

INLINE void skip(struct decoder *decoder, enum reason reason, size_t bytes) {
    decoder->tally.skipped[reason]++;
    decoder->tally.skipped_bytes += bytes;
}

INLINE int16_t first_antennas(int count) { return (int16_t)((1 << count) - 1); }
