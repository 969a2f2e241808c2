#include <stdlib.h>

#include "band.h"
#include "queue.h"

enum { PAIRS = GATHER_CHAINS * GATHER_CHAINS };

static float *values_of(const struct gather *gather, int pair) {
    return gather->values + 2 * pair * gather->frame.stored;
}

static void queue_pairs(struct decoder *decoder, struct packet *packet, const int *pairs,
                        int links) {
    const struct gather *gather = &decoder->gather;
    float *csi = queue_add(decoder, packet);
    if (!csi) return;
    size_t bins = (size_t)packet->kind.tones, stride = 2 * (size_t)links;
    if (links == 1) {
        memcpy(csi, values_of(gather, *pairs), 2 * bins * sizeof *csi);
        return;
    }
    for (int link = 0; link < links; link++, csi += 2) {
        const float *values = values_of(gather, pairs[link]);
#pragma GCC unroll 8
        for (size_t bin = 0; bin < bins; bin++)
            memcpy(csi + bin * stride, values + 2 * bin, 2 * sizeof *csi);
    }
}

void decoder_flush(struct decoder *decoder) {
    struct gather *gather = &decoder->gather;
    const struct frame *frame = &gather->frame;
    int pairs[PAIRS], links = 0, chains = 0, streams = 0;
    for (unsigned left = gather->pairs; left; left &= left - 1) {
        int pair = pairs[links++] = __builtin_ctz(left);
        chains |= 1 << pair / GATHER_CHAINS;
        streams |= 1 << pair % GATHER_CHAINS;
    }
    gather->pairs = 0;
    if (!links) return;

    struct band band = band_occupied(frame, values_of(gather, pairs[0]));
    struct packet packet = {
        .kind = {.tones = frame->stored,
                 .rx = (int16_t)__builtin_popcount(chains),
                 .tx = (int16_t)__builtin_popcount(streams),
                 .antennas = (int16_t)chains,
                 .channel = frame->channel,
                 .width_mhz = band.width_mhz,
                 .centre = band.centre,
                 .style = band.channel_bins},
        .t = gather->t,
        .rssi = frame->rssi,
        .sender = frame->sender,
    };
    if (packet.kind.rx * packet.kind.tx == links)
        return queue_pairs(decoder, &packet, pairs, links);
    // Some records were lost. The rest make no matrix, but they are still accounted for.
    packet.kind.rx = packet.kind.tx = packet.kind.antennas = 1;
    packet.kind.fault = INCOMPLETE;
    for (int link = 0; link < links; link++) queue_pairs(decoder, &packet, pairs + link, 1);
}

float *gather_pair(struct decoder *decoder, const struct frame *frame, int rx, int tx) {
    struct gather *gather = &decoder->gather;
    const struct frame *open = &gather->frame;
    int pair = rx * GATHER_CHAINS + tx;
    if (gather->pairs >> pair & 1 || frame->sender != open->sender ||
        frame->serial != open->serial || frame->stored != open->stored ||
        frame->channel != open->channel)
        decoder_flush(decoder);
    if (!gather->values) gather->values = malloc(2 * PAIRS * GATHER_BINS * sizeof(float));
    if (!gather->values) {
        decoder->tally.out_of_memory = true;
        return NULL;
    }
    if (!gather->pairs) {
        gather->frame = *frame;
        gather->t = queue_time(decoder, frame->clock_us, frame->clock_wraps);
    }
    gather->pairs |= (uint16_t)(1 << pair);
    return values_of(gather, pair);
}
