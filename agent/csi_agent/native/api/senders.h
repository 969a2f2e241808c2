// Tells senders apart, where the firmware does not, by the shape that each gives the channel.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define SENDER_TRACKS 8
#define SENDER_TONES 64

// Packets whose amplitudes are alike.
struct sender_track {
    float profile[SENDER_TONES];  // amplitudes, of length 1
    float spread;                 // the usual distance of its packets from that
    float score;                  // its packets, fading
    int interruptions;            // times that it came straight after the main track
    bool foreign;
};

// Start with zeros.
struct senders {
    struct sender_track tracks[SENDER_TRACKS];
    float kept;   // packets that were in no foreign track, fading
    int last;     // the latest packet's track
    int steady;   // those of them that were in the main track, halved by each that was not
    int dropped;  // packets in a row that were in a foreign one
};

// Marks the packets of the busiest sender. `csi` is [packet][tone][re, im], in order of arrival.
void senders_sort(struct senders *senders, const float *csi, size_t packets, int tones, bool *keep);
