// libFuzzer's way into the C parsers. FUZZ_PARSER names one.
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/decoder.h"
#include "api/sanitise.h"

typedef size_t scan_fn(struct decoder *, const uint8_t *, size_t);

// Sums, so that the order in which kinds are taken does not matter.
struct outcome {
    uint64_t packets, microseconds, senders, skipped_bytes;
};

static void take_all(struct decoder *decoder, struct outcome *outcome) {
    struct kind kind;
    decoder_spread(decoder);
    for (size_t count; (count = decoder_next(decoder, &kind));) {
        assert(kind.tones > 0 && kind.tx > 0 && kind.rx == __builtin_popcount(kind.antennas));
        size_t floats = 2 * count * kind.tones * kind.rx * kind.tx;
        float *csi = malloc(floats * sizeof *csi), *rssi = malloc(count * sizeof *rssi);
        double *t = malloc(count * sizeof *t);
        uint64_t *sender = malloc(count * sizeof *sender);
        decoder_take(decoder, csi, t, rssi, sender);
        assert(isfinite(csi[0]) && isfinite(csi[floats - 1]));
        for (size_t i = 0; i < count; i++) {
            assert(t[i] >= (i ? t[i - 1] : 0) && !isinf(rssi[i]));
            outcome->microseconds += (uint64_t)(t[i] * 1e6);
            outcome->senders += sender[i];
        }
        outcome->packets += count;
        free(csi), free(rssi), free(t), free(sender);
    }
}

// A copy of just the right size, so that ASan sees any read beyond it.
static uint8_t *copy_of(const uint8_t *data, size_t size) {
    return memcpy(malloc(size), data, size);
}

// Two pieces, cut at `cut`: as a file, or live if there is an `arrival`.
static struct outcome read_stream(scan_fn *scan, const uint8_t *data, size_t size, size_t cut,
                                  double arrival) {
    struct outcome outcome = {0};
    struct decoder *decoder = decoder_new();
    size_t done = 0;
    for (int last = 0; last <= 1; last++) {
        size_t length = (last ? size : cut) - done;
        uint8_t *piece = copy_of(data + done, length);
        decoder_begin(decoder, arrival + last, !last && isnan(arrival));
        size_t used = scan(decoder, piece, length);
        assert(used <= length);
        done += used;
        if (last) gather_flush(decoder), decoder_end(decoder, size - done);
        take_all(decoder, &outcome);
        free(piece);
    }
    outcome.skipped_bytes = decoder_tally(decoder)->skipped_bytes;
    assert(outcome.skipped_bytes <= size);
    decoder_free(decoder);
    return outcome;
}

static void fuzz_stream(scan_fn *scan, const uint8_t *data, size_t size) {
    size_t cut = size ? (size * 31 + data[size - 1] * 97u + data[0]) % size : 0;
    struct outcome whole = read_stream(scan, data, size, 0, NAN);
    struct outcome pieces = read_stream(scan, data, size, cut, NAN);
    assert(!memcmp(&whole, &pieces, sizeof whole));
    if (size % 4 == 0) read_stream(scan, data, size, cut, 1);
}

// Messages, each after its u16 length.
static void fuzz_messages(bool nexmon, const uint8_t *data, size_t size) {
    struct decoder *decoder = decoder_new();
    nexmon_set_chip(decoder, size % 4);
    decoder_begin(decoder, 1, false);
    for (size_t at = 2, length; at <= size; at += length + 2) {
        length = (size_t)(data[at - 2] | data[at - 1] << 8);
        length = length < size - at ? length : size - at;
        uint8_t *message = copy_of(data + at, length);
        nexmon ? nexmon_datagram(decoder, message, length, (int64_t)at)
               : mt76_record(decoder, message, length);
        free(message);
    }
    gather_flush(decoder);
    take_all(decoder, &(struct outcome){0});
    decoder_free(decoder);
}

static void fuzz_sanitise(const uint8_t *data, size_t size) {
    size_t links = size ? 1 + data[0] % 9 : 1, tones = size / 2 / links, count = tones * links;
    float *csi = malloc(2 * count * sizeof *csi), *clean = malloc(2 * count * sizeof *csi);
    float *indices = malloc(tones * sizeof *csi), *amplitude = malloc(count * sizeof *csi);
    for (size_t i = 0; i < 2 * count; i++) csi[i] = (int8_t)data[i];
    for (size_t i = 0; i < tones; i++) indices[i] = (float)i;
    sanitise_packets(csi, indices, 1, tones, links, amplitude, clean);
    for (size_t i = 0; i < 2 * count; i++) assert(isfinite(clean[i]));
    free(csi), free(clean), free(indices), free(amplitude);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct {
        const char *name;
        scan_fn *scan;
    } streams[] = {
        {"intel5300", intel5300_scan},  {"atheros", atheros_scan}, {"feitcsi", feitcsi_scan},
        {"esp32", esp32_scan},          {"pcap", pcap_scan},       {"pcapng", pcap_scan},
        {"picoscenes", picoscenes_scan}};
    const char *parser = getenv("FUZZ_PARSER");
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++)
        if (!strcmp(parser, streams[i].name)) fuzz_stream(streams[i].scan, data, size);
    if (!strcmp(parser, "nexmon") || !strcmp(parser, "mt76"))
        fuzz_messages(*parser == 'n', data, size);
    if (!strcmp(parser, "sanitise")) fuzz_sanitise(data, size);
    return 0;
}
