// Fields and numbers in a line of text that may be damaged anywhere.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct text {
    const uint8_t *at, *end;
};

static inline bool text_is_digit(uint8_t c) { return c >= '0' && c <= '9'; }

// -1 for any other character.
static inline int text_hex_digit(uint8_t c) {
    unsigned digit = c - (unsigned)'0', letter = (c | 0x20u) - 'a';
    int is_neither = (digit > 9) & (letter > 5);
    return ((c & 15) + 9 * (c >> 6)) | -is_neither;
}

// The first line feed or carriage return; NULL if there is none.
const uint8_t *text_line_end(struct text text);
// Without the spaces and quotes at either end.
struct text text_trimmed(struct text text);
// Whether there is nothing but separators, as in a spreadsheet's empty row.
bool text_is_blank(struct text text);
// Takes the next field off the front of `rest`.
struct text text_field(struct text *rest, uint8_t separator);
bool text_integer(struct text text, int64_t *value);
bool text_address(struct text text, uint64_t *address);

// Gives the number of values, or 0 if the text is anything else or has more than `most`.
int text_base64(struct text text, float *signed_bytes, int most);
