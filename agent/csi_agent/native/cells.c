#include "cells.h"

#include <math.h>

#include "bytes.h"

enum { MOST_DIGITS = 19, LONGEST_NUMBER = 64, SHORTEST_RUN = 16 };

static bool is_letter(uint8_t c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

const uint8_t *cell_closed(struct text text) {
    uint8_t open = *text.at, close = open == '(' ? ')' : open + 2;
    const uint8_t *at = text.at + 1;
    for (size_t depth = 1; depth; depth--) {
        const uint8_t *end = memchr(at, close, (size_t)(text.end - at));
        if (!end) return NULL;
        for (; (at = memchr(at, open, (size_t)(end - at))); at++) depth++;
        at = end + 1;
    }
    return at;
}

struct text cell_next(struct text *rest, uint8_t separator) {
    while (rest->at < rest->end && *rest->at == ' ') rest->at++;
    struct text cell = {rest->at, rest->at};
    const uint8_t *inner = cell.at, *end = NULL;
    while (inner < rest->end && *inner == '"') inner++;
    bool is_quoted = (inner - cell.at) % 2;
    if (inner < rest->end && (*inner == '[' || *inner == '{' || (*inner == '(' && !is_quoted))) {
        // Brackets come first, as some scripts split a line at its commas and quote the pieces.
        end = cell_closed((struct text){inner, rest->end});
        end = end ? end : rest->end;
    } else if (is_quoted) {
        for (end = inner; (end = memchr(end, '"', (size_t)(rest->end - end))); end += 2)
            if (end + 1 == rest->end || end[1] != '"') break;
        end = end ? end : rest->end;
    }
    for (cell.end = end ? end : inner; cell.end < rest->end && *cell.end != separator;) cell.end++;
    rest->at = cell.end + (cell.end < rest->end);
    return cell;
}

void cell_drop_last(struct text *rest, uint8_t separator) {
    for (bool quoted = false; rest->end > rest->at;) {
        quoted ^= *--rest->end == '"';
        if (!quoted && *rest->end == separator) return;
    }
}

static double power_of_ten(int exponent) {
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    return exponent <= MOST_DIGITS ? POWERS[exponent] : pow(10, exponent);
}

// Takes digits off the front, with a point and an exponent if there are any.
static bool take_number(struct text *text, double *value) {
    const uint8_t *at = text->at, *end = text->end;
    bool negative = at < end && *at == '-';
    at += negative || (at < end && *at == '+');
    uint64_t mantissa = 0;
    int digits = 0, exponent = 0;
    for (; at < end && text_is_digit(*at); at++)
        if (digits++ < MOST_DIGITS)
            mantissa = 10 * mantissa + (unsigned)(*at - '0');
        else
            exponent++;
    if (at < end && *at == '.')
        for (at++; at < end && text_is_digit(*at); at++)
            if (digits++ < MOST_DIGITS)
                mantissa = 10 * mantissa + (unsigned)(*at - '0'), exponent--;
    if (!digits) return false;
    if (end - at > 1 && (*at | 0x20) == 'e') {
        int sign = *++at == '-' ? -1 : 1, power = 0;
        for (at += !text_is_digit(*at); at < end && text_is_digit(*at) && power < 100; at++)
            power = 10 * power + (*at - '0');
        exponent += sign * power;
    }
    double size = exponent < 0 ? (double)mantissa / power_of_ten(-exponent)
                               : (double)mantissa * power_of_ten(exponent);
    *value = negative ? -size : size;
    text->at = at;
    return true;
}

static bool take_value(struct text *text, float *value) {
    double number;
    if (!take_number(text, &number) || !(fabs(number) < LARGEST_VALUE)) return false;
    *value = (float)number;
    return true;
}

double cell_number(struct text text, uint8_t decimal) {
    static const char MINUS[] = "\u2212";
    uint8_t plain[LONGEST_NUMBER], *end = plain;
    text = text_trimmed(text);
    double value;
    struct text rest = text;
    if (decimal == '.' && take_number(&rest, &value) && rest.at == rest.end) return value;
    if (text.end - text.at > LONGEST_NUMBER) return NAN;
    if (text.end - text.at > 3 && !memcmp(text.at, MINUS, 3)) *end++ = '-', text.at += 3;
    for (; text.at < text.end; text.at++) {
        uint8_t c = *text.at;
        if (c == decimal)
            *end++ = '.';
        else if (c < 0x80 && c != '.' && c != ',' && c != ' ' && c != '\'')
            *end++ = c;
    }
    text = (struct text){plain, end};
    return take_number(&text, &value) && text.at == end ? value : NAN;
}

// Takes the next run of digits, of at most `most`. Gives their number.
static int take_digits(struct text *text, int most, double *value) {
    while (text->at < text->end && !text_is_digit(*text->at)) text->at++;
    int count = 0;
    for (*value = 0; count < most && text->at < text->end && text_is_digit(*text->at); count++)
        *value = 10 * *value + (*text->at++ - '0');
    return count;
}

// Only the time between rows matters, so the date, whose order is often ambiguous, is passed over.
double cell_time_of_day(struct text text) {
    text = text_trimmed(text);
    const uint8_t *start = text.at, *colon = memchr(start, ':', (size_t)(text.end - start));
    double part, seconds = 0;
    if (colon) {
        for (text.at = colon; text.at > start && text_is_digit(text.at[-1]);) text.at--;
    } else {  // as in a file's name
        int digits = take_digits(&text, 8, &part);
        if (text.at == text.end || (*text.at != '-' && *text.at != '_' && *text.at != '/' &&
                                    (digits < 8 || *text.at == '.' || text_is_digit(*text.at))))
            return NAN;
        for (int skipped = 0; digits < 8 && skipped < 2; skipped++) take_digits(&text, 4, &part);
    }
    for (int field = 0; field < 3; field++) {
        if (field == 2 && colon && (text.at == text.end || *text.at != ':')) {
            if (text.at == text.end || *text.at == ' ') return NAN;  // It has no seconds.
            break;                                                   // It has no hours.
        }
        if (!take_digits(&text, 2, &part) || part > 60) return NAN;
        seconds = 60 * seconds + part;
    }
    if (text.at < text.end && text_is_digit(*text.at) && colon) return NAN;
    bool has_fraction =
        text.end - text.at > 1 && (text_is_digit(*text.at) || *text.at == '.' || *text.at == ',' ||
                                   *text.at == (colon ? ':' : '_') || (*text.at == '-' && !colon));
    int digits = has_fraction ? take_digits(&text, 9, &part) : 0;
    return seconds + (digits ? part / power_of_ten(digits) : 0);
}

static bool separates(uint8_t c) {
    static const bool SEPARATES[256] = {[' '] = 1, [','] = 1,  [';'] = 1,  ['\t'] = 1, ['|'] = 1,
                                        ['"'] = 1, ['\''] = 1, ['\n'] = 1, ['['] = 1,  [']'] = 1,
                                        ['('] = 1, [')'] = 1,  ['{'] = 1,  ['}'] = 1,  ['\r'] = 1};
    return SEPARATES[c];
}

// NumPy prints the items of a list as np.int8(3).
static bool skip_type_name(struct text *text) {
    if (!is_letter(*text->at)) return false;
    while (text->at < text->end &&
           (text_is_digit(*text->at) || is_letter(*text->at) || *text->at == '.'))
        text->at++;
    return text->at < text->end && *text->at == '(';
}

// Python prints (1+2j), but also 2j.
static bool take_complex(struct text *text, float *pair) {
    if (!take_value(text, pair)) return false;
    pair[1] = 0;
    if (text->at < text->end && is_letter(*text->at)) {
        pair[1] = pair[0], pair[0] = 0;
    } else {
        while (text->at < text->end && *text->at == ' ') text->at++;
        if (!take_value(text, pair + 1) || text->at == text->end) return false;
    }
    return *text->at++ == 'j' || text->at[-1] == 'i';
}

// A cell may hold a board's whole line, or NumPy's array([...]).
static struct text bracketed(struct text text) {
    struct text inside = {memchr(text.at, '[', (size_t)(text.end - text.at)), text.end};
    if (!inside.at || !(inside.end = cell_closed(inside))) return text;
    return (struct text){inside.at + 1, inside.end};
}

static int numbers(struct text text, bool are_complex, float *values, int most) {
    int count = 0;
    while (text.at < text.end && separates(*text.at)) text.at++;
    if (text.at < text.end && is_letter(*text.at)) text = bracketed(text);
    for (int taken = !are_complex; taken && text.end - text.at > SHORTEST_RUN; count += taken)
        taken = cell_take_run(&text, ',', ' ', values + count, most - count);
    while (text.at < text.end) {
        if (separates(*text.at)) {
            text.at++;
        } else if (count + are_complex >= most) {
            return 0;
        } else if (are_complex ? take_complex(&text, values + count)
                               : take_value(&text, values + count)) {
            count += 1 + are_complex;
            if (text.at < text.end && !separates(*text.at++)) return 0;
        } else if (text.at == text.end || !skip_type_name(&text)) {
            return 0;
        }
    }
    return count;
}

// Digits with nothing between them.
VECTORISED static bool unspaced_hex(const uint8_t *restrict digits, int count,
                                    float *restrict values) {
    uint8_t all_digits = 1;
    for (int i = 0; i < 2 * count; i++)
        all_digits &= ((uint8_t)(digits[i] - '0') < 10) | ((uint8_t)((digits[i] | 0x20) - 'a') < 6);
    for (int i = 0; i < count; i++) {
        uint16_t pair = le16(digits + 2 * i), nibbles = (pair & 0x0F0F) + 9 * (pair >> 6 & 0x0101);
        values[i] = (int8_t)(nibbles << 4 | nibbles >> 8);
    }
    return all_digits;
}

static int hex_bytes(struct text text, float *values, int most) {
    int size = (int)(text.end - text.at), count = 0;
    if (size % 2 == 0 && size / 2 <= most && unspaced_hex(text.at, size / 2, values))
        return size / 2;
    for (const uint8_t *at = text.at; at < text.end;) {
        int high = text_hex_digit(*at), low = text.end - at > 1 ? text_hex_digit(at[1]) : -1;
        if ((high | low) >= 0 && count < most)
            values[count++] = (int8_t)(high << 4 | low), at += 2;
        else if (*at == '0' && text.end - at > 1 && at[1] == 'x')
            at += 2;
        else if (separates(*at) || *at == ':')
            at++;
        else
            return 0;
    }
    return count;
}

int cell_values(struct text text, enum encoding encoding, float *values, int most) {
    if (encoding == ENCODING_BASE64) return text_base64(text, values, most);
    if (encoding == ENCODING_HEX) return hex_bytes(text_trimmed(text), values, most);
    return numbers(text, encoding == ENCODING_COMPLEX, values, most);
}

static struct text text_of(const char *cell, size_t size) {
    return (struct text){(const uint8_t *)cell, (const uint8_t *)cell + size};
}

int table_split(const char *row, size_t size, uint8_t separator, int *ends, int most) {
    struct text rest = text_of(row, size);
    for (int count = 0; count < most;) {
        const uint8_t *end = cell_next(&rest, separator).end;
        ends[count++] = (int)(end - (const uint8_t *)row);
        if (end == rest.end) return count;
    }
    return most;
}

double table_number(const char *cell, size_t size, uint8_t decimal) {
    return cell_number(text_of(cell, size), decimal);
}

double table_time_of_day(const char *cell, size_t size) {
    return cell_time_of_day(text_of(cell, size));
}

int table_values(const char *cell, size_t size, enum encoding encoding, float *values, int most) {
    return cell_values(text_of(cell, size), encoding, values, most);
}
