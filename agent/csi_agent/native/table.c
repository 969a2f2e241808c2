#include <math.h>

#include "cells.h"
#include "esp32.h"

enum { ARRAYS = ROLE_TIME, LONGEST_ROW = 1 << 17, MOST_NODES = 16 };
enum { FEWEST_DIGITS = 32 };  // in a line that was meant as a row
#define ASSUMED_STEP_US 10000
#define HALF_DAY_US INT64_C(43200000000)  // Clocks of 12 and of 24 hours both come round in this.
#define LONGEST_STEP_BACK_US INT64_C(3600000000)

// The cell of each role, and the column that it came from.
struct cells {
    struct text of[ROLE_NONE];
    const struct column *column[ROLE_NONE];
};

struct arrays {
    int count[ARRAYS];
    float of[ARRAYS][ESP32_MOST_VALUES];
};

static size_t size_of(struct text text) { return (size_t)(text.end - text.at); }

static bool has_many_digits(struct text line) {
    int digits = 0;
    for (; line.at < line.end; line.at++) digits += text_is_digit(*line.at);
    return digits >= FEWEST_DIGITS;
}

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
    if (second_us != table->last_us) {
        if (table->rows_in_second)
            table->per_second += (table->rows_in_second - table->per_second) / 8;
        table->last_us = second_us, table->rows_in_second = 0;
    }
    double share = table->rows_in_second++ / table->per_second;
    // Rows beyond those expected crowd ever closer into the second's last tenth.
    return second_us + (int64_t)(1e6 * (share < 0.9 ? share : 1 - 0.01 / (share - 0.8)));
}

static bool take_time(struct decoder *decoder, struct table *table, const struct cells *cells,
                      struct esp32_frame *frame) {
    int64_t us;
    if (!table->is_timed) {
        us = table->last_us += ASSUMED_STEP_US;
    } else if (!cells->column[ROLE_TIME] || text_is_blank(cells->of[ROLE_TIME]) ||
               (table->own_clocks && frame->board > 1)) {
        frame->t = (double)decoder->clock.now_us / 1e6;
        return true;
    } else {
        double read = table->tick_us ? table->tick_us * number_in(cells, ROLE_TIME)
                                     : 1e6 * cell_time_of_day(cells->of[ROLE_TIME]);
        if (!(fabs(read) < 1e17)) return false;
        us = table->tick_us ? llrint(read) : dated_us(table, llrint(read));
        if (table->per_second) us = spread_us(table, us);
    }
    frame->t = queue_time(decoder, table->wraps ? (uint32_t)us : us, table->wraps);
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

static bool queue_row(struct decoder *decoder, struct table *table, const struct cells *cells,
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

INLINE void place(const struct column *column, const float *value, int width,
                  struct arrays *arrays) {
    int end = column->place + width;
    memcpy(arrays->of[column->role] + column->place, value, (size_t)width * sizeof *value);
    if (width && end > arrays->count[column->role]) arrays->count[column->role] = end;
}

// Takes cells that each hold one of an array's values, and gives how many values; -1 if one is bad.
// Blank cells pad a short row.
static int take_placed(const struct table *table, const struct column *column, struct text *row,
                       struct arrays *arrays) {
    float values[2 * ESP32_MOST_VALUES];
    int width = table->encoding == ENCODING_COMPLEX ? 2 : 1, filled = 0, run = column->run;
    if (width == 1 && column->decimal == '.') {
        uint8_t separator = table->separator;
        for (int taken = 1; taken && filled < run; filled += taken)
            taken = cell_take_run(row, separator, separator, values + filled, run - filled);
        if (column->is_straight)
            place(column, values, filled, arrays);
        else
            for (int i = 0; i < filled; i++) place(column + i, values + i, 1, arrays);
        column += filled;
    }
    for (int left = run - filled; left && row->at < row->end; left--, column++) {
        struct text cell = cell_next(row, table->separator);
        if (text_is_blank(cell) || (*text_trimmed(cell).at | 0x20) == 'n') continue;  // NaN, null
        if (width == 2
                ? cell_values(cell, ENCODING_COMPLEX, values, 2) != 2
                : !(fabsf(*values = (float)cell_number(cell, column->decimal)) < LARGEST_VALUE))
            return -1;
        place(column, values, width, arrays);
        filled += width;
    }
    return filled;
}

static bool take_row(struct decoder *decoder, struct table *table, struct text row) {
    struct cells cells = {0};
    struct arrays arrays;
    memset(arrays.count, 0, sizeof arrays.count);
    int filled = 0;
    bool sound = true;
    for (int i = 0; i < table->column_count && row.at < row.end; i++) {
        const struct column *column = table->columns + i;
        if (column->run) {
            int taken = take_placed(table, column, &row, &arrays);
            if (taken < 0) return false;
            filled += taken, i += column->run - 1;
            continue;
        }
        struct text cell = row;
        if (i == table->spill) {
            for (int after = i + 1; after < table->column_count; after++)
                cell_drop_last(&cell, table->separator);
            row.at = cell.end + (cell.end < row.end);
        } else {
            cell = cell_next(&row, table->separator);
        }
        if (column->role == ROLE_NONE) continue;
        cells.of[column->role] = cell, cells.column[column->role] = column;
        if (column->role >= ARRAYS) continue;
        cell = text_trimmed(cell);
        sound &= cell.at == cell.end || *cell.at != '[' || cell.end[-1] == ']';
    }
    for (int role = 0; role < ARRAYS; role++) filled -= arrays.count[role];
    return sound && !filled && queue_row(decoder, table, &cells, &arrays);
}

static const struct column *column_named(const struct table *table, struct text key) {
    const char *name = table->keys;
    for (int i = 0; i < table->column_count; i++) {
        size_t size = strlen(name);
        if (size == size_of(key) && !memcmp(name, key.at, size)) return table->columns + i;
        name += size + 1;
    }
    return NULL;
}

static void skip_spaces(struct text *text) {
    while (text->at < text->end && *text->at == ' ') text->at++;
}

// Takes a string in either kind of quotes off the front, and gives what is inside them.
static struct text take_string(struct text *rest) {
    struct text inside = {rest->at + 1, rest->at};
    do inside.end = memchr(inside.end + 1, *rest->at, (size_t)(rest->end - inside.end - 1));
    while (inside.end && inside.end[-1] == '\\');
    rest->at = inside.end ? inside.end + 1 : rest->end;
    return inside.end ? inside : (struct text){rest->end, rest->end};
}

// Takes a member's value, unless it holds objects, which are to be looked into.
static bool take_member(struct text *rest, struct text *value) {
    skip_spaces(rest);
    if (rest->at == rest->end || *rest->at == '{') return false;
    if (*rest->at == '"' || *rest->at == '\'') return *value = take_string(rest), true;
    const uint8_t *end = rest->at;
    if (*end == '[') {
        struct text inside = {end + 1, rest->end};
        skip_spaces(&inside);
        if (inside.at < inside.end && *inside.at == '{') return false;
        if (!(end = cell_closed(*rest))) end = rest->end;
    } else {
        while (end < rest->end && *end != ',' && *end != '}') end++;
    }
    *value = (struct text){rest->at, end};
    rest->at = end;
    return true;
}

// Each object in a list of nodes is a packet, and takes what it lacks from the object around it.
static int queue_objects(struct decoder *decoder, struct table *table, struct cells *objects,
                         int count, size_t size) {
    int found = 0;
    for (struct cells *cells = objects; cells < objects + count; cells++) {
        bool has_values = false;
        for (int role = 0; role < ARRAYS; role++)
            has_values |= cells->column[role] && size_of(cells->of[role]) > sizeof "null";
        if (!has_values) continue;
        for (int role = ARRAYS; role < ROLE_NONE; role++)
            if (!cells->column[role])
                cells->of[role] = objects->of[role], cells->column[role] = objects->column[role];
        struct arrays arrays;
        memset(arrays.count, 0, sizeof arrays.count);
        if (!queue_row(decoder, table, cells, &arrays)) skip(decoder, DAMAGED, found ? 0 : size);
        found++;
    }
    return found;
}

static void scan_json(struct decoder *decoder, struct table *table, struct text line) {
    struct cells objects[1 + MOST_NODES], *cells = objects;
    int depth = 0, count = 0, node_depth = 0, found = 0;
    bool is_member = false;
    for (struct text rest = line; rest.at < rest.end;) {
        uint8_t c = *rest.at;
        if (depth && (c == '"' || c == '\'')) {
            struct text key = take_string(&rest), value;
            skip_spaces(&rest);
            if (rest.at == rest.end || *rest.at != ':') continue;
            rest.at++;
            is_member = !take_member(&rest, &value);
            const struct column *column = is_member ? NULL : column_named(table, key);
            if (column && !cells->column[column->role])
                cells->of[column->role] = value, cells->column[column->role] = column;
            continue;
        }
        rest.at++;
        if (c == '{' && (!depth++ || (!is_member && !node_depth && count <= MOST_NODES))) {
            count = depth == 1 ? 0 : count;
            node_depth = depth == 1 ? 0 : depth;
            *(cells = objects + count++) = (struct cells){0};
        } else if (c == '}' && depth) {
            if (depth-- == node_depth) cells = objects, node_depth = 0;
            if (!depth)
                found += queue_objects(decoder, table, objects, count, found ? 0 : size_of(line));
        }
        is_member &= c == ' ';
    }
    if (!found) skip(decoder, depth && has_many_digits(line) ? DAMAGED : UNRELATED, size_of(line));
}

static void scan_line(struct decoder *decoder, struct table *table, struct text line) {
    if (size_of(line) >= 3 && !memcmp(line.at, "\xEF\xBB\xBF", 3)) line.at += 3;
    if (table->keys) return text_is_blank(line) ? (void)0 : scan_json(decoder, table, line);
    bool is_header =
        size_of(line) == table->header_size && !memcmp(line.at, table->header, size_of(line));
    if (is_header || text_is_blank(line) || take_row(decoder, table, line)) return;
    skip(decoder, has_many_digits(line) ? DAMAGED : UNRELATED, size_of(line));
}

// NumPy breaks a long array into lines, and indents all but the first.
static const uint8_t *row_end(const uint8_t *start, const uint8_t *limit, bool patient) {
    for (const uint8_t *from = start, *end; (end = text_line_end((struct text){from, limit}));) {
        from = end + 1 + (limit - end > 1 && *end == '\r' && end[1] == '\n');
        if (from == limit) return patient ? NULL : end;
        if (*from != ' ') return end;
        const uint8_t *last = end;
        while (last > start && last[-1] != '[' && last[-1] != ']') last--;
        if (last == start || last[-1] == ']') return end;
    }
    return NULL;
}

size_t table_scan(struct decoder *decoder, struct table *table, const uint8_t *data, size_t size) {
    size_t at = 0;
    while (at < size) {
        bool is_long = size - at > LONGEST_ROW;
        const uint8_t *start = data + at, *limit = is_long ? start + LONGEST_ROW : data + size;
        const uint8_t *end = row_end(start, limit, decoder->patient || is_long);
        if (end) {
            scan_line(decoder, table, (struct text){start, end});
            at += (size_t)(end - start) + 1;
        } else if (is_long) {
            skip(decoder, DAMAGED, LONGEST_ROW);
            at += LONGEST_ROW;
        } else {
            break;
        }
    }
    return at;
}
