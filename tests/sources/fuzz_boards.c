// Decodes seeded, mangled datagrams, each in memory of exactly its size, and takes what they queue.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/boards.h"

enum { MOST_SEEDS = 16, LONGEST = 2000, HEADERS = 64 };

static size_t take_all(struct decoder *decoder) {
    size_t total = 0;
    struct kind kind;
    for (size_t count; (count = decoder_next(decoder, &kind)); total += count) {
        float *csi = malloc(2 * count * kind.tones * sizeof *csi), rssi[count];
        double t[count];
        uint64_t sender[count];
        decoder_take(decoder, csi, t, rssi, sender);
        assert(kind.rx == 1 && kind.tx == 1 && isfinite(t[0]));
        free(csi);
    }
    return total;
}

int main(int argc, char **argv) {
    static uint8_t seeds[MOST_SEEDS][LONGEST];
    uint32_t sizes[MOST_SEEDS];
    int seed_count = 0;
    FILE *file = fopen(argv[1], "rb");
    for (uint8_t size[2]; fread(size, 2, 1, file); seed_count++)
        sizes[seed_count] = fread(seeds[seed_count], 1, size[0] | size[1] << 8, file);
    fclose(file);

    struct decoder *decoder = decoder_new();
    struct board board = {0};
    size_t packets = 0;
    double now = 0;
    for (long left = atol(argv[argc - 1]); left > 0; left--) {
        int seed = rand() % seed_count;
        uint32_t size = rand() % 4 ? sizes[seed] : rand() % (sizes[seed] + HEADERS);
        uint8_t *data = memcpy(malloc(size), seeds[seed], size);
        while (size && rand() % 4) data[rand() % (rand() % 2 ? size : HEADERS) % size] = rand();
        double arrival = now += rand() % 3 ? 0 : rand() % 2000 / 1e3;
        decoder_begin(decoder, arrival, false);
        board_decode(decoder, &board, data, &size, &arrival, 1);
        assert(arrival <= now && board.lost < 1ULL << 63);
        packets += take_all(decoder);
        free(data);
    }
    decoder_free(decoder);
    return !packets;
}
