// Walks a stream of length-prefixed records, and resumes at the next sound one after damage.
#pragma once
#include "queue.h"

enum trust {
    UNDECIDED,  // too few bytes to tell
    NOT_A_RECORD,
    POSSIBLE,  // only its length is plausible
    LIKELY,    // a known type too, which shows that the record before it ended here
    CERTAIN,   // its fields agree with each other, so reading can resume here after damage
};

struct record {
    enum trust trust;
    size_t size;
};

typedef struct record measure_fn(const struct decoder *, const uint8_t *at, size_t available);
typedef void decode_fn(struct decoder *, const uint8_t *at, size_t size);

// The first offset in [from, to) at which a CERTAIN record starts; `to` if there is none. With
// `or_undecided`, it also stops where more bytes are needed to tell.
INLINE size_t framing_seek(const struct decoder *decoder, const uint8_t *data, size_t size,
                           size_t from, size_t to, bool or_undecided, measure_fn *measure) {
    for (; from < to; from++) {
        enum trust trust = measure(decoder, data + from, size - from).trust;
        if (trust == CERTAIN || (trust == UNDECIDED && or_undecided)) break;
    }
    return from;
}

INLINE size_t framing_scan(struct decoder *decoder, const uint8_t *data, size_t size,
                           measure_fn *measure, decode_fn *decode) {
    size_t at = 0;
    while (at < size) {
        struct record record = measure(decoder, data + at, size - at);
        if (record.trust == UNDECIDED) break;
        if (record.trust == NOT_A_RECORD || (decoder->lost && record.trust != CERTAIN)) {
            size_t resume = framing_seek(decoder, data, size, at + 1, size, true, measure);
            decoder->tally.skipped[DAMAGED] += !decoder->lost;
            decoder->tally.skipped_bytes += resume - at;
            decoder->lost = true;
            at = resume;
            continue;
        }
        decoder->lost = false;

        // A record that lost bytes, or whose length is wrong, runs into the next one.
        bool whole = record.size <= size - at;
        size_t end = whole ? at + record.size : size;
        enum trust next = whole ? measure(decoder, data + end, size - end).trust : UNDECIDED;
        if (next == UNDECIDED && decoder->more_follows) break;
        bool ends_well = next >= LIKELY || (whole && end == size);
        if (record.trust == POSSIBLE || !ends_well) {
            size_t inside =
                framing_seek(decoder, data, size, at + 1, end, decoder->more_follows, measure);
            if (inside < end) {
                if (measure(decoder, data + inside, size - inside).trust == UNDECIDED) break;
                skip(decoder, DAMAGED, inside - at);
                at = inside;
                continue;
            }
        }
        if (!whole) break;
        decode(decoder, data + at, record.size);
        at = end;
    }
    return at;
}
