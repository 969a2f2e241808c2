// Cells of a table, spelled as scripts and spreadsheets spell them.
#pragma once
#include "api/table.h"
#include "text.h"

#define LARGEST_VALUE 1e15f

// Takes the next cell off the front of `rest`. Quotes and brackets hide separators.
struct text cell_next(struct text *rest, uint8_t separator);
// Takes the last cell off the back.
void cell_drop_last(struct text *rest, uint8_t separator);
// Just past the bracket that closes the one at the text's start; NULL if none does.
const uint8_t *cell_closed(struct text text);

// These give NaN, or no values, for anything else.
double cell_number(struct text text, uint8_t decimal);
double cell_time_of_day(struct text text);  // in seconds
int cell_values(struct text text, enum encoding encoding, float *values, int most);

// Takes short decimal numbers off the front for as long as each is followed by `separator`, and by
// any `padding`, and gives how many. It is the quick way for all but the odd value.
int cell_take_run(struct text *text, uint8_t separator, uint8_t padding, float *values, int most);
