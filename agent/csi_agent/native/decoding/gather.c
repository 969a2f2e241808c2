#include "gather.h"

#include <stdlib.h>

enum { PAIRS = GATHER_CHAINS * GATHER_CHAINS };

struct gather {
    struct frame frame;
    double t;
    uint16_t pairs;                         // those that have come: bit rx * GATHER_CHAINS + tx
    float values[2 * PAIRS * GATHER_BINS];  // [pair][bin][re, im]
};

static float *values_of(struct gather *gather, int pair) {
    return gather->values + 2 * pair * gather->frame.band.stored;
}

static void queue_pairs(struct decoder *decoder, struct packet *packet, const int *pairs,
                        int count) {
    struct gather *gather = decoder->gather;
    float *csi = queue_add(decoder, packet);
    if (!csi) return;
    size_t bins = (size_t)packet->kind.tones, stride = 2 * (size_t)count;
    if (count == 1) {
        memcpy(csi, values_of(gather, *pairs), 2 * bins * sizeof *csi);
        return;
    }
    for (int i = 0; i < count; i++, csi += 2) {
        const float *values = values_of(gather, pairs[i]);
#pragma GCC unroll 8
        for (size_t bin = 0; bin < bins; bin++)
            memcpy(csi + bin * stride, values + 2 * bin, 2 * sizeof *csi);
    }
}

void gather_flush(struct decoder *decoder) {
    struct gather *gather = decoder->gather;
    if (!gather || !gather->pairs) return;
    const struct frame *frame = &gather->frame;
    int pairs[PAIRS], count = 0, chains = 0, streams = 0;
    for (unsigned left = gather->pairs; left; left &= left - 1) {
        int pair = pairs[count++] = __builtin_ctz(left);
        chains |= 1 << pair / GATHER_CHAINS;
        streams |= 1 << pair % GATHER_CHAINS;
    }
    gather->pairs = 0;

    struct band band = band_completed(frame->band, values_of(gather, pairs[0]));
    struct packet packet = {
        .kind = {.tones = band.stored,
                 .rx = (int16_t)__builtin_popcount(chains),
                 .tx = (int16_t)__builtin_popcount(streams),
                 .antennas = (int16_t)chains,
                 .channel = frame->channel,
                 .width_mhz = band.width_mhz,
                 .centre = band.centre,
                 .bins = band.bins},
        .t = gather->t,
        .rssi = frame->rssi,
        .sender = frame->sender,
    };
    if (packet.kind.rx * packet.kind.tx == count)
        return queue_pairs(decoder, &packet, pairs, count);
    // Some records were lost. The rest make no matrix, but they are still accounted for.
    packet.kind.rx = packet.kind.tx = packet.kind.antennas = 1;
    packet.kind.fault = INCOMPLETE;
    for (int i = 0; i < count; i++) queue_pairs(decoder, &packet, pairs + i, 1);
}

static bool is_same_frame(const struct frame *one, const struct frame *other) {
    return one->sender == other->sender && one->serial == other->serial &&
           one->band.stored == other->band.stored && one->channel == other->channel;
}

float *gather_pair(struct decoder *decoder, const struct frame *frame, int rx, int tx) {
    if (!decoder->gather && (decoder->gather = malloc(sizeof *decoder->gather)))
        memset(decoder->gather, 0, offsetof(struct gather, values));
    struct gather *gather = decoder->gather;
    if (!gather) {
        decoder->tally.out_of_memory = true;
        return NULL;
    }
    int pair = rx * GATHER_CHAINS + tx;
    if (gather->pairs >> pair & 1 || !is_same_frame(frame, &gather->frame)) gather_flush(decoder);
    if (!gather->pairs) {
        gather->frame = *frame;
        gather->t = queue_time(decoder, frame->clock_us, frame->clock_wraps);
    }
    gather->pairs |= (uint16_t)(1 << pair);
    return values_of(gather, pair);
}
