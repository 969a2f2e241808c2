// Decodes standard input as the named format, and prints each packet's time, sender and values.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api/decoder.h"

enum { ROOM = 1 << 20 };
static uint8_t data[ROOM];
static float csi[ROOM], rssi[ROOM];
static double t[ROOM];
static uint64_t sender[ROOM];

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    struct decoder *decoder = decoder_new();
    size_t size = fread(data, 1, ROOM, stdin);
    decoder_begin(decoder, NAN, false);
    if (!strcmp(name, "intel5300")) intel5300_scan(decoder, data, size);
    if (!strcmp(name, "atheros")) atheros_scan(decoder, data, size);
    if (!strcmp(name, "feitcsi")) feitcsi_scan(decoder, data, size);
    if (!strcmp(name, "esp32")) esp32_scan(decoder, data, size);
    if (!strcmp(name, "picoscenes")) picoscenes_scan(decoder, data, size);
    if (!strncmp(name, "pcap", 4)) pcap_scan(decoder, data, size);
    gather_flush(decoder);
    struct kind kind;
    for (size_t count; (count = decoder_next(decoder, &kind));) {
        int floats = 2 * kind.tones * kind.rx * kind.tx;
        decoder_take(decoder, csi, t, rssi, sender);
        for (size_t packet = 0; packet < count; packet++) {
            printf("%f %" PRIu64, t[packet], sender[packet]);
            for (int i = 0; i < floats; i++) printf(" %g", csi[packet * floats + i]);
            printf("\n");
        }
    }
}
