// PicoScenes (.csi), little-endian: a frame's header, its named segments, then the 802.11 frame.
#include <math.h>

#include "framing.h"
#include "matrices.h"

#define MAGIC 0x20150315u
enum { VERSION = 8, SEGMENTS = 10, HEADER = 11, LONGEST_FRAME = 1 << 24 };
enum { IWL5300 = 0x5300, QCA9300 = 0x9300, AX200 = 0x2000, AX210 = 0x2100, FORMAT_HE = 3 };
enum { FRAME_SENDER = 10, SEGMENT_HEADER = 7, MVM_CLOCK = 90 };

struct segment {
    const uint8_t *at;
    size_t size;
    int version;
};

// Where the fields lie in each version of the segment RxSBasic, and of the segment CSI.
static const struct basic {
    size_t channel, noise_floor;
    bool above_noise;
} BASICS[] = {{10, 21, true}, {10, 23, true}, {12, 27, false}, {20, 35, false}, {22, 37, false}};
static const struct shape {
    size_t format, tones, selection, length;
} SHAPES[] = {{2, 25, 30, 31}, {2, 25, 30, 33}, {2, 25, 32, 35}, {3, 26, 33, 36}};

INLINE struct record measure(const struct decoder *decoder, const uint8_t *at, size_t available) {
    (void)decoder;
    if (available < HEADER) return (struct record){UNDECIDED, 0};
    // A frame that PicoScenes sent has the magic too, but a version number after it.
    bool agrees = le32(at + 4) == MAGIC && le16(at + VERSION) - 1u < 8 && at[SEGMENTS] &&
                  le32(at) >= HEADER && le32(at) <= LONGEST_FRAME;
    return (struct record){agrees ? CERTAIN : NOT_A_RECORD, agrees ? 4 + (size_t)le32(at) : 0};
}

static bool take_segment(struct segment *rest, const char **name, struct segment *segment) {
    if (rest->size < SEGMENT_HEADER) return false;
    size_t length = le32(rest->at), start = SEGMENT_HEADER + (size_t)rest->at[4];
    if (length > rest->size - 4 || start > 4 + length) return false;
    *name = (const char *)rest->at + 4;
    *segment = (struct segment){rest->at + start, 4 + length - start, le16(rest->at + start - 2)};
    rest->at += 4 + length, rest->size -= 4 + length;
    return true;
}

// A name comes after its length, and may end with a zero.
INLINE bool is_named(const char *name, const char *wanted) {
    size_t size = strlen(wanted), length = (uint8_t)*name;
    return (length == size || (length == size + 1 && !name[length])) &&
           !memcmp(name + 1, wanted, size);
}

// Later versions add fields in front of the shape, which ends with the matrix's length.
static bool find_shape(struct segment csi, struct shape *shape) {
    int known = sizeof SHAPES / sizeof *SHAPES;
    if (csi.version < 1) return false;
    *shape = SHAPES[(csi.version < known ? csi.version : known) - 1];
    for (int added = 0; added < 32 && shape->length + 4 <= csi.size; added++) {
        if (le32(csi.at + shape->length) == csi.size - shape->length - 4) return true;
        if (csi.version <= known) break;
        shape->tones++, shape->selection++, shape->length++;
    }
    return false;
}

static void read_basic(struct segment segment, struct packet *packet) {
    if (segment.version < 1 || (size_t)segment.version > sizeof BASICS / sizeof *BASICS) return;
    const struct basic *basic = BASICS + segment.version - 1;
    if (segment.size < basic->noise_floor + 2) return;
    int level = (int8_t)segment.at[basic->noise_floor + 1];
    level += basic->above_noise ? (int8_t)segment.at[basic->noise_floor] : 0;
    packet->rssi = level < 0 && level > INT8_MIN ? (float)level : NAN;
    packet->kind.channel = wifi_channel(le16(segment.at + basic->channel));
}

// The 5300 and the QCA9300 may measure more streams than were sent, so the length decides.
static bool read_shape(struct segment csi, const struct shape *shape, struct kind *kind) {
    size_t bytes = csi.size - shape->length - 4, tones = le16(csi.at + shape->tones),
           tx = csi.at[shape->tones + 2], rx = csi.at[shape->tones + 3];
    int device = le16(csi.at), format = csi.at[shape->format];
    kind->width_mhz = (int16_t)le16(csi.at + shape->format + 1);
    if (!tones || rx < 1 || rx > 3) return false;
    if (device == IWL5300 && tones == 30 && bytes > 12) {
        kind->style = PICOSCENES_IWL5300, tx = (bytes - 12) / 60 / rx;
    } else if (device == QCA9300 && (tones == 56 || tones == 114)) {
        kind->style = PICOSCENES_QCA9300, tx = 2 * bytes / (5 * tones * rx);
    } else if ((device == AX200 || device == AX210) && tones <= 4096 &&
               bytes == 4 * tones * rx * tx) {
        kind->style = format >= FORMAT_HE ? FEITCSI_HE : FEITCSI_BEFORE_HE;
    } else {
        return false;
    }
    if (kind->style == PICOSCENES_QCA9300) kind->width_mhz = tones == 56 ? 20 : 40;
    if (kind->style == PICOSCENES_IWL5300 && kind->width_mhz != 40) kind->width_mhz = 20;
    kind->tones = (int16_t)tones, kind->rx = (int16_t)rx, kind->tx = (int16_t)tx;
    kind->antennas = first_antennas((int)rx);
    return tx >= 1 && tx <= 3 && kind->width_mhz > 0 && kind->width_mhz <= 320;
}

static void decode(struct decoder *decoder, const uint8_t *at, size_t size) {
    // From version 2 the header counts the 802.11 frames, and each comes after its length.
    bool is_counted = le16(at + VERSION) > 1;
    size_t header = HEADER + 2 * is_counted, sender = FRAME_SENDER + 4 * is_counted;
    struct segment rest = {at + header, size - header, 0}, basic = {0}, csi = {0}, mvm = {0},
                   segment;
    for (int left = at[SEGMENTS]; left; left--) {
        const char *name;
        if (!take_segment(&rest, &name, &segment)) return skip(decoder, DAMAGED, size);
        if (is_named(name, "RxSBasic")) basic = segment;
        if (is_named(name, "CSI")) csi = segment;
        if (is_named(name, "MVMExtra")) mvm = segment;
    }
    struct packet packet = {.rssi = NAN};
    struct shape shape;
    if (!csi.size) return skip(decoder, NO_CSI, size);
    if (basic.size < 10 || !find_shape(csi, &shape) || !read_shape(csi, &shape, &packet.kind))
        return skip(decoder, BAD_SHAPE, size);
    read_basic(basic, &packet);
    uint32_t clock = le32(basic.at + 2);
    if (!clock && mvm.size >= MVM_CLOCK + 4) clock = le32(mvm.at + MVM_CLOCK);
    packet.t = queue_time(decoder, clock, true);
    packet.sender = rest.size >= sender + 6 ? mac_address(rest.at + sender) : 0;

    const uint8_t *matrix = csi.at + shape.length + 4;
    if (packet.kind.style == PICOSCENES_IWL5300)
        intel5300_queue(decoder, &packet, matrix, csi.at[shape.selection]);
    else if (packet.kind.style == PICOSCENES_QCA9300)
        atheros_queue(decoder, &packet, matrix);
    else
        feitcsi_queue(decoder, &packet, matrix);
}

size_t picoscenes_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    return framing_scan(decoder, data, size, measure, decode);
}

size_t picoscenes_find(const uint8_t *data, size_t size) {
    return framing_seek(NULL, data, size, 0, size, false, measure);
}
