// Integers at any alignment and in either byte order, whatever the host's own.
#pragma once
#include <stdbool.h>
#include <string.h>

#include "vector.h"

#define HOST_IS_BIG (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define READER(bits)                                                                    \
    INLINE uint##bits##_t read##bits(const uint8_t *at, bool big) {                     \
        uint##bits##_t value;                                                           \
        memcpy(&value, at, sizeof value);                                               \
        return big == HOST_IS_BIG ? value : __builtin_bswap##bits(value);               \
    }                                                                                   \
    INLINE uint##bits##_t le##bits(const uint8_t *at) { return read##bits(at, false); } \
    INLINE uint##bits##_t be##bits(const uint8_t *at) { return read##bits(at, true); }

READER(16)
READER(32)
READER(64)

INLINE uint64_t mac_address(const uint8_t *at) { return (uint64_t)be16(at) << 32 | be32(at + 2); }

// The two's-complement number in `width` bits of a word, from bit `low` up.
INLINE int32_t signed_bits(uint32_t word, int low, int width) {
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}
