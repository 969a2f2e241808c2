// Fields and numbers in a line of text that may be damaged anywhere.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct text {
    const uint8_t *at, *end;
};

// Without the spaces and quotes at either end.
struct text text_trimmed(struct text text);
// Whether there is nothing but separators, as in a spreadsheet's empty row.
bool text_is_blank(struct text text);
// Takes the next field off the front of `rest`.
struct text text_field(struct text *rest, uint8_t separator);
bool text_integer(struct text text, int64_t *value);
bool text_address(struct text text, uint64_t *address);

// These give the number of values, or 0 if the text is anything else or has more than `most`.
int text_array(struct text after_bracket, float *values, int most);
int text_base64(struct text text, float *signed_bytes, int most);
