#include "queue.h"

#include <math.h>
#include <stdlib.h>

#define LONGEST_SPREAD_S 0.5

struct decoder *decoder_new(void) { return calloc(1, sizeof(struct decoder)); }

void decoder_free(struct decoder *decoder) {
    free(decoder->packets);
    free(decoder->values);
    free(decoder->gather);
    free(decoder);
}

struct tally *decoder_tally(struct decoder *decoder) { return &decoder->tally; }

void decoder_begin(struct decoder *decoder, double arrival, bool more_follows) {
    decoder->arrival = arrival;
    decoder->more_follows = more_follows;
    decoder->began_us = decoder->clock.now_us;
    decoder->count = decoder->first_waiting = decoder->values_used = 0;
}

void decoder_end(struct decoder *decoder, size_t unused) {
    decoder->tally.skipped[CUT_SHORT] += unused && !decoder->lost;
    decoder->tally.skipped_bytes += unused;
}

static size_t floats_in(const struct kind *kind) {
    return 2 * (size_t)kind->tones * kind->rx * kind->tx;
}

// The array with room for `needed` items, or NULL with the array left as it was.
static void *grown(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return array;
    if (needed > SIZE_MAX / 2 / item_size) return NULL;
    array = realloc(array, 2 * needed * item_size);
    if (array) *capacity = 2 * needed;
    return array;
}

static bool reserve(struct decoder *decoder, size_t floats) {
    void *packets =
        grown(decoder->packets, &decoder->capacity, decoder->count + 1, sizeof(struct packet));
    if (packets) decoder->packets = packets;
    void *values = grown(decoder->values, &decoder->values_capacity, floats, sizeof(float));
    if (values) decoder->values = values;
    bool has = packets && (values || !floats);
    decoder->tally.out_of_memory |= !has;
    return has;
}

float *queue_add(struct decoder *decoder, const struct packet *packet) {
    size_t start = decoder->values_used, end = start + floats_in(&packet->kind);
    if (!reserve(decoder, end)) return NULL;
    decoder->packets[decoder->count] = *packet;
    decoder->packets[decoder->count++].start = start;
    decoder->values_used = end;
    return decoder->values + start;
}

void queue_add_packed(struct decoder *decoder, const struct packet *packet) {
    if (decoder->count < decoder->capacity || reserve(decoder, 0))
        decoder->packets[decoder->count++] = *packet;
}

double queue_time(struct decoder *decoder, int64_t clock_us, bool wraps) {
    double t = clock_tick(&decoder->clock, clock_us, wraps, decoder->arrival);
    decoder->tally.unclocked += decoder->clock.stuck;
    return t;
}

float total_db(const int *powers_db, int count, int absent) {
    const float octaves_per_db = 0.33219281f;
    float sum = 0;
    for (int i = 0; i < count; i++)
        if (powers_db[i] != absent) sum += exp2f(octaves_per_db * (float)powers_db[i]);
    return sum > 0 ? log2f(sum) / octaves_per_db : NAN;
}

int16_t wifi_channel(int mhz) {
    if (mhz == 2484) return 14;
    if (mhz > 2407 && mhz < 2484) return (int16_t)((mhz - 2407) / 5);
    if (mhz > 5950 && mhz < 7125) return (int16_t)((mhz - 5950) / 5);
    return mhz > 5000 && mhz < 6000 ? (int16_t)((mhz - 5000) / 5) : 0;
}

static bool is_of(const struct packet *packet, const struct kind *kind) {
    return !memcmp(&packet->kind, kind, sizeof *kind);
}

// With a stuck clock, all that one live scan finds has the same time of arrival.
void decoder_spread(struct decoder *decoder) {
    if (!decoder->clock.stuck || isnan(decoder->arrival)) return;
    double now = (double)decoder->clock.now_us / 1e6;
    double span = fmin(now - (double)decoder->began_us / 1e6, LONGEST_SPREAD_S);
    for (size_t i = 0; i < decoder->count; i++)
        decoder->packets[i].t =
            now - span * (double)(decoder->count - 1 - i) / (double)decoder->count;
}

size_t decoder_next(struct decoder *decoder, struct kind *kind) {
    size_t first = decoder->first_waiting, count = 0;
    while (first < decoder->count && decoder->packets[first].taken) first++;
    decoder->first_waiting = first;
    if (first < decoder->count) *kind = decoder->packets[first].kind;
    for (size_t i = first; i < decoder->count; i++) count += is_of(&decoder->packets[i], kind);
    return count;
}

double decoder_packed_hz(const struct decoder *decoder) {
    if (!decoder->count || decoder->values_used) return 0;
    return (double)(decoder->count - 1) /
           (decoder->packets[decoder->count - 1].t - decoder->packets->t + 1e-6);
}

void decoder_unpack(const struct kind *kind, const struct packed *packed, size_t count,
                    float *csi) {
    for (size_t i = 0; i < count; i++)
        packed[i].unpack(packed + i, kind, csi + i * floats_in(kind));
}

void decoder_peek(const struct decoder *decoder, struct packed *packed) {
    const struct packet *first = decoder->packets + decoder->first_waiting;
    for (const struct packet *packet = first; packet < decoder->packets + decoder->count; packet++)
        if (is_of(packet, &first->kind)) *packed++ = packet->packed;
}

void decoder_take(struct decoder *decoder, float *csi, double *t, float *rssi, uint64_t *sender) {
    const struct kind kind = decoder->packets[decoder->first_waiting].kind;
    size_t floats = floats_in(&kind);
    for (size_t i = decoder->first_waiting; i < decoder->count; i++) {
        struct packet *packet = &decoder->packets[i];
        if (!is_of(packet, &kind)) continue;
        if (csi) {
            if (packet->packed.unpack)
                packet->packed.unpack(&packet->packed, &kind, csi);
            else
                memcpy(csi, decoder->values + packet->start, floats * sizeof *csi);
            csi += floats;
        }
        *t++ = packet->t;
        *rssi++ = packet->rssi;
        *sender++ = packet->sender;
        packet->taken = true;
    }
}
