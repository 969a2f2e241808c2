// ESP32 firmwares print a line per frame: CSI_DATA, fields, then an array of imaginary, real pairs.
#include <math.h>

#include "api/numbers.h"
#include "esp32.h"
#include "text.h"

#define MARK "CSI_DATA"
enum { MARK_BYTES = sizeof MARK - 1, LONGEST_LINE = 16384, MAX_FIELDS = 30 };
enum { LEGACY_VALUES = 128, NONE = -1 };

// Firmwares are told apart by how many fields precede the array.
static const struct esp32_firmware FIRMWARES[] = {
    {25, 2, 16, 17, 18, 21, 24, true},   // ESP32-CSI-Tool
    {24, 2, 16, 17, 18, 21, 22, false},  // esp-csi
    {14, 2, 8, NONE, 9, 11, 12, false},  // esp-csi on the C5 and C6
    {27, 5, 19, 20, 21, 24, 25, false},  // esp-radar
    {29, 5, 19, 20, 21, 24, 27, false},  // esp-radar, with gains
};

struct line {
    struct text fields[MAX_FIELDS];
    float values[ESP32_MOST_VALUES];
    int field_count, value_count;
};

// Spreadsheets save with other separators, so the one after the mark is taken for the whole line.
static bool split(struct text text, struct line *line) {
    const uint8_t *after = text.at + MARK_BYTES;
    while (after < text.end && (*after == '"' || *after == ' ')) after++;
    if (after == text.end) return false;
    uint8_t separator = *after;
    line->fields[0] = (struct text){text.at, after};
    text.at = after + 1;
    for (line->field_count = 1; line->field_count < MAX_FIELDS; line->field_count++) {
        struct text start = text_trimmed(text);
        if (start.at < start.end && *start.at == '[') {
            if (!(text.end = memchr(start.at, ']', (size_t)(text.end - start.at)))) return false;
            size_t size = (size_t)(text.end - text.at);
            line->value_count = numbers_read(text.at, size, line->values, ESP32_MOST_VALUES);
            return line->value_count > 0;
        }
        struct text field = line->fields[line->field_count] = text_field(&text, separator);
        if (text.at == text.end) {
            line->value_count = text_base64(field, line->values, ESP32_MOST_VALUES);
            return line->value_count > 0;
        }
    }
    return false;
}

static const struct esp32_firmware *firmware_of(const struct line *line) {
    for (size_t i = 0; i < sizeof FIRMWARES / sizeof *FIRMWARES; i++)
        if (FIRMWARES[i].fields == line->field_count) return &FIRMWARES[i];
    return NULL;
}

static bool holds_amplitudes(const struct line *line, int64_t length) {
    int count = line->value_count;
    if (count == length || (2 * count != length && 2 * count != LEGACY_VALUES)) return false;
    float sum = 0;
    for (int i = 0; i < count; i++) {
        if (line->values[i] < 0) return false;
        sum += line->values[i];
    }
    return sum > 0;
}

static void decode(struct decoder *decoder, const struct line *line,
                   const struct esp32_firmware *firmware, int64_t length) {
    const struct text *fields = line->fields;
    int64_t rssi, channel, clock, state, secondary = 0;
    struct esp32_frame frame = {
        .t = (double)decoder->clock.now_us / 1e6, .rssi = NAN, .errored = true};
    if (text_address(fields[firmware->address], &frame.sender) &&
        text_integer(fields[firmware->address + 1], &rssi) &&
        text_integer(fields[firmware->channel], &channel) &&
        text_integer(fields[firmware->clock], &clock) &&
        text_integer(fields[firmware->state], &state) &&
        (firmware->secondary == NONE || text_integer(fields[firmware->secondary], &secondary)) &&
        channel >= 0 && channel <= UINT8_MAX && secondary >= 0 &&
        secondary <= ESP32_SECONDARY_BELOW) {
        frame.channel = (int)channel;
        frame.assumed = (enum esp32_style)secondary;
        if (firmware->secondary == NONE) {  // A C5 or C6 prints one whole field, lowest tone first.
            int tones = line->value_count / 2;
            frame.assumed = ESP32_ASCENDING;
            frame.assumed_field = tones == 128 || tones == 256 ? tones : 0;
            frame.has_nulls = true;
        }
        frame.errored = (firmware->is_tool ? state != 0 : esp32_is_error(state)) ||
                        holds_amplitudes(line, length);
        frame.t = queue_time(decoder, (uint32_t)clock, true);
        frame.rssi = (float)rssi;
    }
    esp32_queue_stored(decoder, &frame, line->values, line->value_count);
}

static void scan_record(struct decoder *decoder, struct text text) {
    size_t size = (size_t)(text.end - text.at);
    struct line line;
    const struct esp32_firmware *firmware = split(text, &line) ? firmware_of(&line) : NULL;
    int64_t length;
    if (!firmware || !text_integer(line.fields[firmware->length], &length))
        skip(decoder, DAMAGED, size);
    else if (line.value_count % 2 == 0 &&
             (line.value_count == length ||
              (firmware->is_tool && line.value_count == LEGACY_VALUES)))
        decode(decoder, &line, firmware, length);
    else
        skip(decoder, holds_amplitudes(&line, length) ? AMPLITUDES : DAMAGED, size);
}

static const uint8_t *find(const uint8_t *at, const uint8_t *end, const char *word) {
    size_t size = strlen(word);
    for (; (at = memchr(at, *word, (size_t)(end - at))) && size <= (size_t)(end - at); at++)
        if (!memcmp(at, word, size)) return at;
    return NULL;
}

static void scan_line(struct decoder *decoder, struct text line) {
    const uint8_t *mark = find(line.at, line.end, MARK), *later;
    if (!mark || find(line.at, mark, "rssi")) {  // ESP32-CSI-Tool names its last column CSI_DATA
        bool is_header = find(line.at, line.end, "sig_len");
        if (is_header || text_is_blank(line)) return;
        if (!mark) return skip(decoder, UNRELATED, (size_t)(line.end - line.at));
    }
    // A record that another broke into is lost, but the one that broke in is whole.
    for (; (later = find(mark + MARK_BYTES, line.end, MARK)); mark = later)
        skip(decoder, DAMAGED, (size_t)(later - mark));
    scan_record(decoder, (struct text){mark, line.end});
}

const struct esp32_firmware *esp32_find(const uint8_t *data, size_t size, size_t *start) {
    const uint8_t *end = data + size, *stop;
    for (const uint8_t *mark = data; (mark = find(mark, end, MARK)); mark += MARK_BYTES) {
        struct line line;
        uint64_t address;
        stop = text_line_end((struct text){mark, end});
        const struct esp32_firmware *firmware =
            split((struct text){mark, stop ? stop : end}, &line) ? firmware_of(&line) : NULL;
        *start = (size_t)(mark - data);
        if (firmware && text_address(line.fields[firmware->address], &address)) return firmware;
    }
    return NULL;
}

size_t esp32_scan(struct decoder *decoder, const uint8_t *data, size_t size) {
    size_t at = 0;
    while (at < size) {
        size_t reach = size - at < LONGEST_LINE ? size - at : LONGEST_LINE;
        const uint8_t *start = data + at, *end = text_line_end((struct text){start, start + reach});
        if (end) {
            if (end > start) scan_line(decoder, (struct text){start, end});
            at += (size_t)(end - start) + 1;
        } else if (reach == LONGEST_LINE) {  // Noise, at the wrong baud rate; a record may end it.
            skip(decoder, DAMAGED, LONGEST_LINE / 2);
            at += LONGEST_LINE / 2;
        } else {
            break;
        }
    }
    return at;
}
