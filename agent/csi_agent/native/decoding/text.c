#include "text.h"

#include <string.h>

#define MOST_DIGITS 18

static bool is_padding(uint8_t c) { return c == ' ' || c == '"' || c == '\\'; }

const uint8_t *text_line_end(struct text text) {
    const uint8_t *feed = memchr(text.at, '\n', (size_t)(text.end - text.at));
    const uint8_t *end = memchr(text.at, '\r', (size_t)((feed ? feed : text.end) - text.at));
    return end ? end : feed;
}

struct text text_trimmed(struct text text) {
    while (text.at < text.end && is_padding(*text.at)) text.at++;
    while (text.at < text.end && is_padding(text.end[-1])) text.end--;
    return text;
}

bool text_is_blank(struct text text) {
    while (text.at < text.end && *text.at && strchr(" \",;\t", *text.at)) text.at++;
    return text.at == text.end;
}

struct text text_field(struct text *rest, uint8_t separator) {
    struct text field = {rest->at, rest->at};
    for (bool quoted = false; field.end < rest->end && (quoted || *field.end != separator);
         field.end++)
        quoted ^= *field.end == '"';
    rest->at = field.end + (field.end < rest->end);
    return field;
}

// Steps over the first of these words that the text starts with.
static bool skip_any(struct text *text, const char *const *words) {
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (size > (size_t)(text->end - text->at) || memcmp(text->at, *words, size)) continue;
        text->at += size;
        return true;
    }
    return false;
}

// Gives the number of digits.
static int append_digits(struct text *text, int most, int64_t *value) {
    int count = 0;
    for (; count < most && text->at < text->end && text_is_digit(*text->at); count++)
        *value = 10 * *value + (*text->at++ - '0');
    return count;
}

// Every field that we read is whole, so a spreadsheet's "31.744" can only mean thousands.
bool text_integer(struct text text, int64_t *value) {
    static const char *const MINUS[] = {"-", "\u2212", NULL};
    static const char *const THOUSANDS[] = {",", ".", " ", "'", "\u00A0", "\u202F", NULL};
    text = text_trimmed(text);
    bool negative = text.at < text.end && !text_is_digit(*text.at) && skip_any(&text, MINUS);
    if (text.end - text.at > 2 && !memcmp(text.end - 2, ".0", 2)) text.end -= 2;  // pandas
    *value = 0;
    int digits = append_digits(&text, MOST_DIGITS, value);
    for (; text.at < text.end; digits += 3)
        if (digits > MOST_DIGITS - 3 || !skip_any(&text, THOUSANDS) ||
            append_digits(&text, 3, value) != 3)
            return false;
    if (negative) *value = -*value;
    return digits > 0;
}

bool text_address(struct text text, uint64_t *address) {
    text = text_trimmed(text);
    int size = (int)(text.end - text.at);
    if (size != 17 && size != 12) return false;
    uint64_t value = 0;
    for (int i = 0; i < size; i += size == 17 ? 3 : 2) {
        int high = text_hex_digit(text.at[i]), low = text_hex_digit(text.at[i + 1]);
        if ((high | low) < 0) return false;
        value = value << 8 | (uint64_t)(high << 4 | low);
    }
    *address = value;
    return true;
}

static int base64_digit(uint8_t c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (text_is_digit(c)) return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

int text_base64(struct text text, float *signed_bytes, int most) {
    text = text_trimmed(text);
    while (text.at < text.end && text.end[-1] == '=') text.end--;
    uint32_t bits = 0;
    int held = 0, count = 0;
    for (; text.at < text.end; text.at++) {
        int digit = base64_digit(*text.at);
        if (digit < 0) return 0;
        bits = bits << 6 | (uint32_t)digit;
        if ((held += 6) < 8) continue;
        if (count == most) return 0;
        held -= 8;
        signed_bytes[count++] = (int8_t)(bits >> held);
    }
    return count;
}
