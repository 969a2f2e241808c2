// Lists of numbers. Short ones are nearly all of a text capture, so they are read many at a time.
#include "api/numbers.h"

#include <math.h>

#include "bytes.h"
#include "text.h"

enum { BLOCK = 64, LONGEST_RUN = 2048, MARGIN = 8, SHORTEST_RUN = 16, MOST_DIGITS = 19 };
#define LARGEST_VALUE 1e15
#define EACH_BYTE UINT64_C(0x0101010101010101)

// The top bit of each byte that is `c`.
INLINE uint64_t bytes_equal(uint64_t word, uint8_t c) {
    word ^= EACH_BYTE * c;
    return ~(((word & EACH_BYTE * 0x7F) + EACH_BYTE * 0x7F) | word) & EACH_BYTE * 0x80;
}

// Reads a number of at most eight characters, all at once. Eight bytes must be readable.
INLINE bool short_number(const uint8_t *at, unsigned size, float *value) {
    static const double SCALES[] = {1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1};
    unsigned negative = *at == '-';
    if (size - negative - 1 >= 8) return false;
    // The last digit goes to the top byte, and zeros come in before the first.
    uint64_t word = (le64(at + negative) ^ EACH_BYTE * '0') << (64 - 8 * (size - negative));
    uint64_t others = ((word + EACH_BYTE * 0x76) | word) & EACH_BYTE * 0x80;
    int point = 7;
    if (others) {
        point = __builtin_ctzll(others) / 8;
        if (others != bytes_equal(word, '.' ^ '0') || others & (others - 1) || size - negative < 2)
            return false;
        uint64_t before = (others >> 7) - 1;
        word = (word & ~before << 8) | (word & before) << 8;
    }
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    int32_t whole = (int32_t)(word * 10000 + (word >> 32));
    whole = (whole ^ -(int32_t)negative) + (int32_t)negative;
    *value = others ? (float)(whole * SCALES[point]) : (float)whole;
    return true;
}

// Where numbers end, and the four characters before each end.
struct ends {
    int count;
    uint16_t at[LONGEST_RUN];
    uint32_t tails[LONGEST_RUN];
};

INLINE bool is_gap(uint8_t c) { return (c == ',') | (c == ' '); }

INLINE void find_ends(const uint8_t *text, unsigned size, int most, struct ends *ends) {
    uint64_t before = 1;
    int count = 0;
    for (unsigned block = 0; block < size && count < most; block += BLOCK) {
        uint8_t marks[BLOCK];
        for (int i = 0; i < BLOCK; i++) marks[i] = is_gap(text[block + i]);
        uint64_t found = 0;
        for (int i = 0; i < BLOCK; i += 8)
            found |= (le64(marks + i) * UINT64_C(0x0102040810204080) >> 56) << i;
        uint64_t first = found & ~(found << 1 | before);
        for (before = found >> (BLOCK - 1); first; first &= first - 1, count++) {
            unsigned end = block + (unsigned)__builtin_ctzll(first);
            ends->at[count] = (uint16_t)end;
            ends->tails[count] = le32(text + end - 4);
        }
    }
    ends->count = count < most ? count : most;
}

// Reads them all as whole numbers of up to three digits. Gives how many characters that used,
// which falls short of their total length if any number is longer or has a point.
INLINE int small_integers(const struct ends *ends, float *restrict values) {
    int characters = 0, count = ends->count;
    for (int i = 0; i < count; i++) {
        int32_t tail = (int32_t)(ends->tails[i] ^ 0x30303030u);
        int32_t ones = tail >> 24 & 0xFF, tens = tail >> 16 & 0xFF, hundreds = tail >> 8 & 0xFF;
        int32_t two = -(tens < 10), three = two & -(hundreds < 10);
        int32_t sign = (tens & ~two) | (hundreds & two & ~three) | (tail & 0xFF & three);
        int32_t negative = -(sign == ('-' ^ '0'));
        values[i] =
            (float)(((ones + (10 * tens & two) + (100 * hundreds & three)) ^ negative) - negative);
        characters += (1 - two - three - negative) | (-(ones > 9) & -LONGEST_RUN * 8);
    }
    return characters;
}

// Takes short numbers off the front for as long as commas or spaces follow, and gives how many.
VECTORISED static int take_run(struct text *text, float *values, int most) {
    uint8_t padded[MARGIN + LONGEST_RUN + BLOCK + MARGIN], *copy = padded + MARGIN;
    size_t left = (size_t)(text->end - text->at);
    unsigned size = left < LONGEST_RUN ? (unsigned)left : LONGEST_RUN;
    memset(padded, '?', MARGIN);
    memset((uint8_t *)memcpy(copy, text->at, size) + size, '?', BLOCK + MARGIN);
    struct ends ends;
    find_ends(copy, size, most, &ends);
    if (!ends.count) return 0;

    int last = ends.at[ends.count - 1], count = 0, start = 0;
    uint16_t characters = 0;
    for (int i = 0; i < last; i++) characters += !is_gap(copy[i]);
    if (small_integers(&ends, values) == characters) count = ends.count, start = last + 1;
    for (; count < ends.count; start = ends.at[count++] + 1) {
        while (start < ends.at[count] && is_gap(copy[start])) start++;
        if (!short_number(copy + start, (unsigned)(ends.at[count] - start), values + count)) break;
    }
    text->at += start;
    return count;
}

// Takes digits off the front, with a point and an exponent if there are any.
static bool take_number(struct text *text, float *value) {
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
    double size = exponent ? (double)mantissa * pow(10, exponent) : (double)mantissa;
    if (!(size < LARGEST_VALUE)) return false;
    *value = (float)(negative ? -size : size);
    text->at = at;
    return true;
}

static bool separates(uint8_t c) {
    static const bool SEPARATES[256] = {[' '] = 1, [','] = 1,  [';'] = 1,  ['\t'] = 1, ['|'] = 1,
                                        ['"'] = 1, ['\''] = 1, ['\n'] = 1, ['['] = 1,  [']'] = 1,
                                        ['('] = 1, [')'] = 1,  ['{'] = 1,  ['}'] = 1,  ['\r'] = 1};
    return SEPARATES[c];
}

int numbers_read(const uint8_t *list, size_t size, float *values, int most) {
    struct text text = {list, list + size};
    int count = 0;
    while (text.at < text.end && separates(*text.at)) text.at++;
    for (int taken = 1; taken && text.end - text.at > SHORTEST_RUN; count += taken)
        taken = take_run(&text, values + count, most - count);
    for (; text.at < text.end; text.at++) {
        if (separates(*text.at)) continue;
        if (count == most || !take_number(&text, values + count++)) return 0;
        if (text.at == text.end) break;
        if (!separates(*text.at)) return 0;
    }
    return count;
}
