// People bend the channel gradually, whereas senders that take turns flip it between sharply
// different shapes. Only such flips are taken out, so in doubt a packet counts as movement.
#include "api/senders.h"

#include <math.h>
#include <string.h>

#define LEAST_REACH 0.06f  // the distance within which a packet joins the sharpest track
#define MOST_REACH 0.17f   // and a blurred or a new one
#define DISTINCT 3.0f      // times their spread, that two senders' tracks lie apart
#define FADE 0.99f         // with each packet
#define TAKEOVER 1.5f      // times the kept packets, that make a foreign track the main one
#define MAIN_SHARE 0.25f   // of the kept packets, below which no track is sure enough to judge by
#define INTERRUPTIONS 2    // that make a track foreign
#define STEADY 8           // packets of the main track, after which a stray or two are dropped
#define GONE 25            // foreign packets in a row, after which the main sender must have left

static void profile_of(const float *csi, int tones, float *profile) {
    float power = 1e-20f;
    for (int i = 0; i < tones; i++)
        power += profile[i] = csi[2 * i] * csi[2 * i] + csi[2 * i + 1] * csi[2 * i + 1];
    for (int i = 0; i < tones; i++) profile[i] = sqrtf(profile[i] / power);
}

static float distance(const float *a, const float *b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < SENDER_TONES; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sqrtf(sum);
}

static float reach(const struct sender_track *track) {
    return track->score < 3 ? MOST_REACH
                            : fminf(fmaxf(DISTINCT * track->spread, LEAST_REACH), MOST_REACH);
}

static bool is_kept(struct senders *senders, const float *profile) {
    struct sender_track *tracks = senders->tracks;
    float away[SENDER_TRACKS];
    int nearest = 0, weakest = 0, main = 0;
    for (int i = 0; i < SENDER_TRACKS; i++) {
        away[i] = distance(profile, tracks[i].profile);
        if (away[i] / reach(&tracks[i]) < away[nearest] / reach(&tracks[nearest])) nearest = i;
        if (tracks[i].score < tracks[weakest].score) weakest = i;
        if (!tracks[i].foreign && (tracks[main].foreign || tracks[i].score > tracks[main].score))
            main = i;
    }
    if (away[main] < fminf(reach(&tracks[main]), 2 * away[nearest])) nearest = main;
    bool joins = away[nearest] <= reach(&tracks[nearest]);
    int own = joins ? nearest : weakest;
    struct sender_track *track = &tracks[own];
    if (joins) {
        track->spread += (away[own] - track->spread) / fminf(1 + track->score / 2, 4);
        for (int i = 0; i < SENDER_TONES; i++)
            track->profile[i] = (track->profile[i] + profile[i]) / 2;
    } else {
        *track = (struct sender_track){0};
        memcpy(track->profile, profile, sizeof track->profile);
    }

    bool apart = own != main && away[main] > DISTINCT * fmaxf(track->spread, tracks[main].spread);
    if (joins && apart && senders->last == main && !track->foreign)
        track->foreign = ++track->interruptions >= INTERRUPTIONS &&
                         tracks[main].score > MAIN_SHARE * senders->kept;
    for (int i = 0; i < SENDER_TRACKS; i++) tracks[i].score *= FADE;
    senders->kept *= FADE;
    senders->last = own;
    track->score++;
    if (track->foreign && track->score <= TAKEOVER * senders->kept && ++senders->dropped <= GONE)
        return false;
    if (track->foreign) track->interruptions = 0;
    track->foreign = false;

    bool stray = apart && senders->steady >= STEADY;  // from a sender that seldom sends
    senders->steady += senders->steady < 2 * STEADY;
    if (own != main) senders->steady /= 2;
    senders->kept++;
    senders->dropped = 0;
    return !stray;
}

void senders_sort(struct senders *senders, const float *csi, size_t packets, int tones,
                  bool *keep) {
    for (size_t i = 0; i < packets; i++, csi += 2 * tones) {
        float profile[SENDER_TONES] = {0};
        profile_of(csi, tones < SENDER_TONES ? tones : SENDER_TONES, profile);
        keep[i] = is_kept(senders, profile);
    }
}
