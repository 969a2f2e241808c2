// HMAC-SHA-256 (RFC 2104, FIPS 180-4). A router with 4 MB of flash has no room for a TLS library.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { HMAC_BYTES = 32 };

void hmac(const void *key, size_t key_size, const void *data, size_t size, uint8_t *tag);
