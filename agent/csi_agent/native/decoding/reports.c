#include "api/reports.h"

#include "esp32.h"

enum { REPORT_HEADER = 21, MEASUREMENT_HEADER = 19, TAG_BYTES = 16, DIGEST_BYTES = 32 };

static bool is_tagged(const struct session *session, const uint8_t *data, size_t size) {
    uint8_t digest[DIGEST_BYTES];
    hmac(session->key, sizeof session->key, data, size, digest);
    uint8_t difference = 0;  // The time taken must not show how much of a guess was right.
    for (size_t i = 0; i < TAG_BYTES; i++) difference |= digest[i] ^ data[size + i];
    return !difference;
}

static void measurement(struct decoder *decoder, struct session *session, const uint8_t *at,
                        size_t csi_bytes) {
    uint16_t counter = le16(at + 10);
    if (session->counting) session->lost += (uint16_t)(counter - session->next_measurement);
    session->counting = true;
    session->next_measurement = (uint16_t)(counter + 1);
    if (at[16] > ESP32_ASCENDING) return skip(decoder, BAD_SHAPE, csi_bytes);
    struct esp32_frame frame = {
        .sender = mac_address(at),
        .t = queue_time(decoder, le32(at + 6), true),
        .rssi = (int8_t)at[12],
        .channel = at[13],
        .assumed = at[16],
        .has_nulls = true,
    };
    esp32_queue_bytes(decoder, &frame, (const int8_t *)at + MEASUREMENT_HEADER, csi_bytes);
}

enum verdict report_decode(struct decoder *decoder, struct session *session, const uint8_t *data,
                           size_t size) {
    if (size < REPORT_HEADER + TAG_BYTES || !is_tagged(session, data, size - TAG_BYTES))
        return REPORT_WRONG_TAG;
    if (le32(data + 12) <= session->reports) return REPORT_REPLAYED;
    session->reports = le32(data + 12);
    session->channel = data[16];
    session->radio_error = (int32_t)le32(data + 17);

    const uint8_t *at = data + REPORT_HEADER, *end = data + size - TAG_BYTES;
    while (end - at >= MEASUREMENT_HEADER && end - at >= MEASUREMENT_HEADER + le16(at + 17)) {
        measurement(decoder, session, at, le16(at + 17));
        at += MEASUREMENT_HEADER + le16(at + 17);
    }
    if (at < end) skip(decoder, CUT_SHORT, (size_t)(end - at));
    return REPORT_TAKEN;
}
