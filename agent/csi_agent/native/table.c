// Cuts a table into rows, and rows into cells.
#include <math.h>

#include "rows.h"

enum { LONGEST_ROW = 1 << 17 };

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
    return sound && !filled && row_queue(decoder, table, &cells, &arrays);
}

static void scan_line(struct decoder *decoder, struct table *table, struct text line) {
    if (size_of(line) >= 3 && !memcmp(line.at, "\xEF\xBB\xBF", 3)) line.at += 3;
    if (table->keys) return text_is_blank(line) ? (void)0 : json_scan_line(decoder, table, line);
    bool is_header =
        size_of(line) == table->header_size && !memcmp(line.at, table->header, size_of(line));
    if (is_header || text_is_blank(line) || take_row(decoder, table, line)) return;
    row_skip(decoder, line);
}

// NumPy breaks a long array into lines, and indents all but the first.
static const uint8_t *row_end(const uint8_t *start, const uint8_t *limit, bool patient) {
    bool is_open = false;
    for (const uint8_t *from = start, *end; (end = text_line_end((struct text){from, limit}));) {
        const uint8_t *next = end + 1 + (limit - end > 1 && *end == '\r' && end[1] == '\n');
        if (next == limit) return patient ? NULL : end;
        if (*next != ' ') return end;
        for (; from < end; from++) is_open = *from == '[' || (is_open && *from != ']');
        if (!is_open) return end;
        from = next;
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
