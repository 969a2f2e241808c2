// Removes each packet's gain and phase offsets, link by link.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// csi and clean are [packet][tone][link][re, im], and amplitude is [packet][tone][link].
// Gives false without memory.
bool sanitise_packets(const float *csi, const float *tones, size_t packets, size_t tone_count,
                      size_t links, float *amplitude, float *clean);
