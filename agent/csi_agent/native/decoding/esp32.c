// No ESP32 firmware says reliably in which order its tones lie, so the null tones decide.
#include "esp32.h"

#include <math.h>

enum { JUNK = 2 };  // pairs at the start of a buffer that the hardware may overwrite
enum { TWELVE_BIT_BYTES = 106, TWELVE_BIT_TONES = 26, HT20_FIELD = 57 };
#define QUIET 0.1f   // of the field's mean power: a weaker tone is a null
#define ROUGH 0.25f  // of the power: no real channel has more in the steps between its tones
#define OUTLIER 16   // times the usual power: a larger step between tones is no channel's

// Where a buffer's first training field has its null tones, in each order.
static const struct order {
    enum esp32_style style;
    int field, null_count;
    uint8_t nulls[12];
} ORDERS[] = {
    {ESP32_CENTRED, 64, 7, {29, 30, 31, 32, 33, 34, 35}},
    {ESP32_ASCENDING, 64, 5, {2, 3, 61, 62, 63}},
    {ESP32_ASCENDING, 128, 12, {2, 3, 4, 5, 63, 64, 65, 123, 124, 125, 126, 127}},
    {ESP32_CENTRED, 128, 11, {59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69}},
    {ESP32_ASCENDING, 256, 12, {2, 3, 4, 5, 127, 128, 129, 251, 252, 253, 254, 255}},
    {ESP32_CENTRED, 256, 11, {123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133}},
};
// The C5 stores a field without its guards, and twice with STBC.
static const int UNGUARDED_FIELDS[] = {53, 57, 117, 245};

INLINE float power_at(const float *csi, int tone) {
    return csi[2 * tone] * csi[2 * tone] + csi[2 * tone + 1] * csi[2 * tone + 1];
}

static float mean_power(const float *csi, int field) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 2 * JUNK; i < 2 * field; i++) sum += csi[i] * csi[i];
    return sum / (float)(field - JUNK);
}

// 0 for a buffer with guards.
static int unguarded_field(int tones) {
    for (size_t i = 0; i < sizeof UNGUARDED_FIELDS / sizeof *UNGUARDED_FIELDS; i++)
        if (tones == UNGUARDED_FIELDS[i] || tones == 2 * UNGUARDED_FIELDS[i])
            return UNGUARDED_FIELDS[i];
    return 0;
}

static bool is_guarded(int tones) {
    return tones % ORDERS->field == 0 || tones == 188 || tones == 190 || tones == 306;  // with STBC
}

bool esp32_gives_both(int tones, int other) {
    return is_guarded(tones) ? is_guarded(other) : unguarded_field(tones) && unguarded_field(other);
}

static float step_after(const float *csi, int tone) {
    float real = csi[2 * tone + 2] - csi[2 * tone], imag = csi[2 * tone + 3] - csi[2 * tone + 1];
    return real * real + imag * imag;
}

// Tone 0 lies in the middle of a field or at its start. The buffer's first word may be invalid, so
// this looks at the middle first, and at the last field.
static enum esp32_style unguarded_style(const float *csi, int tones, int field, bool has_nulls) {
    const float *last = csi + 2 * (tones - field);
    int middle = field / 2;
    if (!power_at(last, middle) || (field > HT20_FIELD && !power_at(last, middle - 1)))
        return ESP32_ASCENDING;
    if (tones != 2 * HT20_FIELD || !power_at(last, 0)) return ESP32_CENTRED;
    // With STBC, tone 0 holds an angle, and so stands out from its neighbour. If nothing does,
    // these are the 114 used tones of 40 MHz.
    float in_middle = step_after(last, middle - 1), at_start = step_after(last, 0), usual = 0;
    for (int tone = 1; tone < middle - 1; tone++) usual += step_after(last, tone) / (float)middle;
    if (!has_nulls && fmaxf(in_middle, at_start) <= OUTLIER * usual) return ESP32_USED_TONES;
    return in_middle > at_start ? ESP32_ASCENDING : ESP32_CENTRED;
}

// Of the orders that fit the buffer, the one whose null tones are faintest; NULL if none's are.
static const struct order *guarded_order(const float *csi, int tones) {
    const struct order *best = NULL;
    float quietest = QUIET;
    for (size_t i = 0; i < sizeof ORDERS / sizeof *ORDERS && quietest > 0; i++) {
        const struct order *order = ORDERS + i;
        if (order->field > tones) break;
        float nulls = 0;
        for (int n = 0; n < order->null_count; n++) nulls += power_at(csi, order->nulls[n]);
        float share = nulls / (float)order->null_count / mean_power(csi, order->field);
        if (share < quietest) best = order, quietest = share;
    }
    return best;
}

// Sets the kind's `style`, and in `bins` the size of its first training field.
static void find_order(const float *csi, const struct esp32_frame *frame, struct kind *kind) {
    int tones = kind->tones, field = unguarded_field(tones);
    enum esp32_style style = frame->assumed;
    if (field) {
        style = unguarded_style(csi, tones, field, frame->has_nulls);
    } else if (tones < ORDERS->field) {
        bool is_12_bit = tones == TWELVE_BIT_TONES && !power_at(csi, tones / 2);
        style = is_12_bit ? ESP32_ASCENDING : ESP32_USED_TONES;
    } else {
        const struct order *order = guarded_order(csi, tones);
        field = order ? order->field : frame->assumed_field ? frame->assumed_field : ORDERS->field;
        // With a secondary channel the order is ascending, but only the firmware knows its side.
        bool has_secondary = style == ESP32_SECONDARY_ABOVE || style == ESP32_SECONDARY_BELOW;
        if (order && !(has_secondary && order->style == ESP32_ASCENDING && field == ORDERS->field))
            style = order->style;
    }
    kind->style = (int16_t)style;
    kind->bins = (int16_t)field;
}

// Queues [tone][re, im].
static void esp32_queue(struct decoder *decoder, const struct esp32_frame *frame, const float *csi,
                        int tones) {
    struct packet packet = {
        .kind = {.tones = (int16_t)tones,
                 .rx = 1,
                 .tx = 1,
                 .antennas = 1,
                 .channel = (int16_t)frame->channel,
                 .width_mhz = 20,
                 .fault = frame->errored ? ERRORED : SOUND},
        .t = frame->t,
        .rssi = frame->rssi,
        .sender = frame->sender,
    };
    find_order(csi, frame, &packet.kind);
    float *place = queue_add(decoder, &packet);
    if (place) memcpy(place, csi, 2 * (size_t)tones * sizeof *csi);
}

static float roughness(const float *pairs, int count) {
    float steps = 0, power = 1;
    for (int i = 0; i + 2 < count; i++) {
        steps += (pairs[i + 2] - pairs[i]) * (pairs[i + 2] - pairs[i]);
        power += pairs[i] * pairs[i];
    }
    return steps / power;
}

// The C5 and C61 can fill their legacy buffer with 12-bit words, low byte first. Nothing marks it:
// the reading that gives a smooth channel is the right one.
static bool join_12_bit_words(const float *bytes, float *words) {
    for (int i = 0; i < 2 * TWELVE_BIT_TONES; i++) {
        float low = bytes[2 * i], high = bytes[2 * i + 1];
        if (!(low >= INT8_MIN && low <= UINT8_MAX && high >= -8 && high <= 15)) return false;
        words[i] = (float)signed_bits((uint32_t)(int)high << 8 | (uint8_t)(int)low, 0, 12);
    }
    float as_bytes = roughness(bytes, TWELVE_BIT_BYTES);
    return as_bytes > ROUGH && as_bytes > roughness(words, 2 * TWELVE_BIT_TONES);
}

void esp32_queue_stored(struct decoder *decoder, const struct esp32_frame *frame,
                        const float *values, int count) {
    float words[2 * TWELVE_BIT_TONES], csi[ESP32_MOST_VALUES];
    if (count == TWELVE_BIT_BYTES && join_12_bit_words(values, words))
        values = words, count = 2 * TWELVE_BIT_TONES;
    for (int i = 0; i < count; i += 2) {
        csi[i] = values[i + 1];
        csi[i + 1] = values[i];
    }
    if (count > 0) esp32_queue(decoder, frame, csi, count / 2);
}

void esp32_queue_bytes(struct decoder *decoder, const struct esp32_frame *frame,
                       const int8_t *bytes, size_t count) {
    float values[ESP32_MOST_VALUES];
    if (!count || count % 2 || count > ESP32_MOST_VALUES)
        return skip(decoder, count ? BAD_SHAPE : NO_CSI, count);
    for (size_t i = 0; i < count; i++) values[i] = bytes[i];
    esp32_queue_stored(decoder, frame, values, (int)count);
}

void esp32_queue_rows(struct decoder *decoder, const struct esp32_row *rows, size_t packets,
                      const float *values, int count, bool are_stored) {
    for (const struct esp32_row *row = rows; row < rows + packets; row++, values += count) {
        struct esp32_frame frame = {
            .sender = (uint64_t)row->sender,
            .t = row->t,
            .rssi = (float)row->rssi,
            .channel = row->channel > 0 && row->channel <= UINT8_MAX ? (int)row->channel : 0,
            .assumed = row->secondary == 1   ? ESP32_SECONDARY_ABOVE
                       : row->secondary == 2 ? ESP32_SECONDARY_BELOW
                                             : ESP32_CENTRED,
            .errored = esp32_is_error(row->state),
        };
        if (are_stored)
            esp32_queue_stored(decoder, &frame, values, count);
        else
            esp32_queue(decoder, &frame, values, count / 2);
    }
}
