// One packet's cells, from a table's row or a JSON object.
#pragma once
#include "cells.h"
#include "esp32.h"

enum { ARRAYS = ROLE_TIME };

// The cell of each role, and the column that it came from.
struct cells {
    struct text of[ROLE_NONE];
    const struct column *column[ROLE_NONE];
};

struct arrays {
    int count[ARRAYS];
    float of[ARRAYS][ESP32_MOST_VALUES];
};

INLINE size_t size_of(struct text text) { return (size_t)(text.end - text.at); }

// `arrays` has the values that came in columns of their own. False if the cells make no packet.
bool row_queue(struct decoder *decoder, struct table *table, const struct cells *cells,
               struct arrays *arrays);
// Counts a line that made no packet: as damaged, if it looks like one that was meant to.
void row_skip(struct decoder *decoder, struct text line);
void json_scan_line(struct decoder *decoder, struct table *table, struct text line);
