// Cells of a table, spelled as scripts and spreadsheets spell them.
#pragma once
#include "api/table.h"
#include "text.h"
#include "vector.h"

// Takes the next cell off the front of `rest`. Quotes and brackets hide separators.
struct text cell_next(struct text *rest, uint8_t separator);
// Takes the last cell off the back.
void cell_drop_last(struct text *rest, uint8_t separator);
// Just past the bracket that closes the one at the text's start; NULL if none does.
const uint8_t *cell_closed(struct text text);

// Takes a number off the front: digits with a point and an exponent, if any.
bool cell_take_number(struct text *text, double *value);
// These give NaN, or no values, for anything else.
double cell_number(struct text text, uint8_t decimal);
double cell_time_of_day(struct text text);  // in seconds
int cell_values(struct text text, enum encoding encoding, float *values, int most);

// The same as cell_take_number, but most values are short and whole.
INLINE bool cell_take_value(struct text *text, float *value) {
    const uint8_t *at = text->at;
    if (text->end - at > 4) {
        int negative = *at == '-';
        at += negative;
        unsigned first = at[0] - '0', second = at[1] - '0', two = second < 10;
        uint8_t next = at[1 + two];
        if (first < 10 && (next == ',' || next == ' ')) {
            int number = (int)(two ? 10 * first + second : first);
            *value = (float)((number ^ -negative) + negative);
            text->at = at + 1 + two;
            return true;
        }
    }
    double number;
    if (!cell_take_number(text, &number) || !(number > -1e15 && number < 1e15)) return false;
    *value = (float)number;
    return true;
}
