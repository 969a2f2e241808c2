// One build for every CPU: on x86-64 the loader picks an AVX2 copy of a hot loop where it can.
// NEON is part of aarch64, and musl has no way to pick.
#pragma once
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
// AVX-512 too, for long loops of arithmetic. It slows the decoders' short ones.
#define WIDELY_VECTORISED \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#define WIDELY_VECTORISED
#endif

// A helper must be inlined to share its caller's instruction set.
#define INLINE static inline __attribute__((always_inline))
