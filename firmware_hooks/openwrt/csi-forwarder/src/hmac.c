#include "hmac.h"

#include <string.h>

enum { BLOCK = 64 };

struct sha256 {
    uint32_t state[8];
    uint8_t block[BLOCK];
    size_t length;
};

static const struct sha256 FRESH = {.state = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
}};

static const uint32_t ROUNDS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t x, int bits) { return x >> bits | x << (32 - bits); }

static void compress(uint32_t s[8], const uint8_t *block) {
    uint32_t w[64];
    for (int i = 0; i < 16; i++, block += 4)
        w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int i = 16; i < 64; i++) {
        uint32_t x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[i - 7] +
               (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
    }
    uint32_t a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
    for (int i = 0; i < 64; i++) {
        uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                         ((e & f) ^ (~e & g)) + ROUNDS[i] + w[i];
        uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) +
                          ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
    }
    s[0] += a, s[1] += b, s[2] += c, s[3] += d, s[4] += e, s[5] += f, s[6] += g, s[7] += h;
}

static void add(struct sha256 *hash, const uint8_t *data, size_t size) {
    while (size) {
        size_t used = hash->length % BLOCK, part = size < BLOCK - used ? size : BLOCK - used;
        memcpy(hash->block + used, data, part);
        hash->length += part, data += part, size -= part;
        if (used + part == BLOCK)
            compress(hash->state, hash->block);
    }
}

static void finish(struct sha256 *hash, uint8_t digest[HMAC_BYTES]) {
    uint8_t tail[BLOCK + 8] = {0x80};
    size_t padding = BLOCK - (hash->length + 8) % BLOCK;
    for (int i = 0; i < 8; i++)
        tail[padding + i] = (uint64_t)hash->length * 8 >> (56 - 8 * i);
    add(hash, tail, padding + 8);
    for (int i = 0; i < HMAC_BYTES; i++)
        digest[i] = hash->state[i / 4] >> (24 - 8 * (i % 4));
}

static void keyed(const uint8_t key[BLOCK], uint8_t mask, const uint8_t *data, size_t size,
                  uint8_t digest[HMAC_BYTES]) {
    struct sha256 hash = FRESH;
    uint8_t masked[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        masked[i] = key[i] ^ mask;
    add(&hash, masked, BLOCK);
    add(&hash, data, size);
    finish(&hash, digest);
}

void hmac(const void *key, size_t key_size, const void *data, size_t size, uint8_t *tag) {
    uint8_t padded[BLOCK] = {0}, inner[HMAC_BYTES];
    if (key_size > BLOCK) {
        struct sha256 hash = FRESH;
        add(&hash, key, key_size);
        finish(&hash, padded);
    } else {
        memcpy(padded, key, key_size);
    }
    keyed(padded, 0x36, data, size, inner);
    keyed(padded, 0x5c, inner, HMAC_BYTES, tag);
}
