#include "rows.h"

#include <math.h>

enum { FEWEST_DIGITS = 32 };  // in a line that was meant as a row
#define ASSUMED_STEP_US 10000
#define HALF_DAY_US INT64_C(43200000000)  // Clocks of 12 and of 24 hours both come round in this.
#define LONGEST_STEP_BACK_US INT64_C(3600000000)

static double number_in(const struct cells *cells, enum role role) {
    return cells->column[role] ? cell_number(cells->of[role], cells->column[role]->decimal) : NAN;
}

// A sender that goes by a name or a number gets a made-up, locally administered address.
static uint64_t sender_in(struct text cell) {
    uint64_t address = 0;
    if (text_address(cell, &address) || text_is_blank(cell)) return address;
    for (cell = text_trimmed(cell); cell.at < cell.end; cell.at++)
        address = 131 * address + *cell.at;
    return UINT64_C(2) << 40 | (address & UINT32_MAX);
}

// Boards count from 1; 0 if there are too many.
static int board_in(struct table *table, struct text cell) {
    char name[TABLE_NAME_BYTES] = {0};
    cell = text_trimmed(cell);
    size_t size = size_of(cell) < sizeof name ? size_of(cell) : sizeof name - 1;
    memcpy(name, cell.end - size, size);
    for (int board = 0; board < table->board_count; board++)
        if (!memcmp(name, table->boards[board], sizeof name)) return board + 1;
    if (table->board_count == TABLE_BOARDS) return 0;
    memcpy(table->boards[table->board_count], name, sizeof name);
    return ++table->board_count;
}

static int64_t dated_us(struct table *table, int64_t of_day_us) {
    int64_t step = ((of_day_us - table->date_us) % HALF_DAY_US + HALF_DAY_US) % HALF_DAY_US;
    return table->date_us += step > HALF_DAY_US - LONGEST_STEP_BACK_US ? step - HALF_DAY_US : step;
}

// Rows that share a whole second are spread over it, at the pace of the seconds before.
static int64_t spread_us(struct table *table, int64_t second_us) {
    if (second_us != table->second_us) {
        if (table->rows_in_second)
            table->per_second += (table->rows_in_second - table->per_second) / 8;
        table->second_us = second_us, table->rows_in_second = 0;
    }
    double share = table->rows_in_second++ / table->per_second;
    // Rows beyond those expected crowd ever closer into the second's last tenth.
    return second_us + (int64_t)(1e6 * (share < 0.9 ? share : 1 - 0.01 / (share - 0.8)));
}

// Boards may have clocks of their own, or take turns at writing, so each is timed apart.
static double board_time(struct decoder *decoder, int board, int64_t us, bool wraps) {
    if (board <= 1) return queue_time(decoder, us, wraps);
    struct board_clock *own = decoder->board_clocks + board - 1;
    if (!own->clock.started) own->start = (double)decoder->clock.now_us / 1e6;
    return own->start + clock_tick(&own->clock, us, wraps, NAN);
}

static bool take_time(struct decoder *decoder, struct table *table, const struct cells *cells,
                      struct esp32_frame *frame) {
    int64_t us;
    if (!table->is_timed) {
        us = table->last_us += ASSUMED_STEP_US;
    } else if (!cells->column[ROLE_TIME] || text_is_blank(cells->of[ROLE_TIME])) {
        us = table->last_us;
        if (!decoder->clock.started && frame->board <= 1) return true;
    } else {
        double read = table->tick_us ? table->tick_us * number_in(cells, ROLE_TIME)
                                     : 1e6 * cell_time_of_day(cells->of[ROLE_TIME]);
        if (!(fabs(read) < 1e17)) return false;
        us = table->tick_us ? llrint(read) : dated_us(table, llrint(read));
        table->last_us = us = table->per_second ? spread_us(table, us) : us;
    }
    frame->t = board_time(decoder, frame->board, table->wraps ? (uint32_t)us : us, table->wraps);
    return true;
}

static bool describe(struct decoder *decoder, struct table *table, const struct cells *cells,
                     struct esp32_frame *frame) {
    double rssi = number_in(cells, ROLE_RSSI), channel = number_in(cells, ROLE_CHANNEL),
           secondary = number_in(cells, ROLE_SECONDARY), state = number_in(cells, ROLE_STATE);
    if (rssi > INT8_MAX) rssi -= 256;
    *frame = (struct esp32_frame){
        .sender = cells->column[ROLE_SENDER] ? sender_in(cells->of[ROLE_SENDER]) : 0,
        .rssi = rssi < 0 && rssi >= INT8_MIN ? (float)rssi : NAN,
        .channel = channel > 0 && channel <= UINT8_MAX ? (int)channel : 0,
        .assumed = secondary == 1   ? ESP32_SECONDARY_ABOVE
                   : secondary == 2 ? ESP32_SECONDARY_BELOW
                                    : ESP32_CENTRED,
        .errored = fabs(state) < 1e9 && esp32_is_error((int64_t)state),
    };
    if (cells->column[ROLE_BOARD] && !(frame->board = board_in(table, cells->of[ROLE_BOARD])))
        return false;
    return take_time(decoder, table, cells, frame);
}

// A row that lost bytes has too few values.
static bool is_whole(const struct table *table, const struct cells *cells, int count, int tones) {
    if (count == table->usual_count) return true;
    double length = number_in(cells, ROLE_LENGTH);
    return isnan(length) ? esp32_gives_both(tones, table->usual_count * tones / count)
                         : count == length * table->values_per_length;
}

// Gives the number of tones, as [tone][re, im], from whichever two arrays the table has.
static int join(const struct table *table, const struct arrays *arrays, float *csi) {
    bool is_polar = arrays->count[ROLE_AMPLITUDE];
    enum role first = is_polar ? ROLE_AMPLITUDE : ROLE_REAL;
    int tones = arrays->count[first], others = arrays->count[first + 1];
    if (2 * tones > ESP32_MOST_VALUES || (others != tones && (!is_polar || table->radians)))
        return 0;
    for (int tone = 0; tone < tones; tone++) {
        float a = arrays->of[first][tone], b = others == tones ? arrays->of[first + 1][tone] : 0;
        if (table->decibels) a = exp2f(fminf(a, 200) * 0.16609640f);
        csi[2 * tone] = is_polar && b ? a * cosf(table->radians * b) : a;
        csi[2 * tone + 1] = is_polar && b ? a * sinf(table->radians * b) : b;
    }
    return tones;
}

bool row_queue(struct decoder *decoder, struct table *table, const struct cells *cells,
               struct arrays *arrays) {
    int count = 0;
    for (int role = ARRAYS; role--;) {
        if (cells->column[role])
            arrays->count[role] =
                cell_values(cells->of[role], table->encoding, arrays->of[role], ESP32_MOST_VALUES);
        count = arrays->count[role] ? arrays->count[role] : count;
    }
    float joined[ESP32_MOST_VALUES], *stored = arrays->of[ROLE_STORED];
    bool is_paired = arrays->count[ROLE_STORED] || arrays->count[ROLE_PAIRS];
    int tones = is_paired ? (count % 2 ? 0 : count / 2) : join(table, arrays, joined);
    struct esp32_frame frame;
    if (!tones || !is_whole(table, cells, count, tones) || !describe(decoder, table, cells, &frame))
        return false;
    for (int i = 0; table->unsigned_bytes && i < arrays->count[ROLE_STORED]; i++)
        stored[i] -= stored[i] > INT8_MAX ? 256 : 0;
    if (arrays->count[ROLE_STORED])
        esp32_queue_stored(decoder, &frame, stored, count);
    else
        esp32_queue(decoder, &frame, is_paired ? arrays->of[ROLE_PAIRS] : joined, tones);
    return true;
}

void row_skip(struct decoder *decoder, struct text line) {
    int digits = 0;
    for (const uint8_t *at = line.at; at < line.end; at++) digits += text_is_digit(*at);
    skip(decoder, digits < FEWEST_DIGITS ? UNRELATED : DAMAGED, size_of(line));
}
