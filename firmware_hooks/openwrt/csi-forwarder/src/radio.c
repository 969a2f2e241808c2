#include "radio.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    DRIVER_BYTES = 20480, // the driver copies a whole record, whatever size is asked for
    MAC_HEADER_BYTES = 24,
    TRAILER_BYTES = 2,
};

struct __attribute__((packed)) header {
    uint64_t time;
    uint16_t csi_size, frequency;
    uint8_t details[11];
    uint16_t frame_size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frame frames[2], *filling = frames;
static uint32_t total;

// Rewrites a record as a log would hold it, little-endian, cut after the addresses of its frame.
// Returns the new size, or 0 if its lengths disagree.
static size_t strip(uint8_t *record, size_t size) {
    struct header *header = (struct header *)record;
    size_t csi_end = sizeof *header + header->csi_size;
    if (size != csi_end + header->frame_size + TRAILER_BYTES)
        return 0;
    size_t kept = header->frame_size < MAC_HEADER_BYTES ? header->frame_size : MAC_HEADER_BYTES;
    header->time = htole64(header->time);
    header->csi_size = htole16(header->csi_size);
    header->frequency = htole16(header->frequency);
    header->frame_size = htole16(kept);
    return csi_end + kept;
}

static void keep(const uint8_t *record, size_t size) {
    uint16_t length = htole16(size);
    pthread_mutex_lock(&lock);
    total++;
    if (size && filling->size + sizeof length + size <= MAX_RECORDS_BYTES) {
        memcpy(filling->records + filling->size, &length, sizeof length);
        memcpy(filling->records + filling->size + sizeof length, record, size);
        filling->size += sizeof length + size;
        filling->count++;
    }
    pthread_mutex_unlock(&lock);
}

static void read_until_error(int device) {
    static uint8_t record[DRIVER_BYTES];
    ssize_t size;
    while ((size = read(device, record, sizeof record)) >= 0) {
        if (size)
            keep(record, strip(record, size));
        else
            usleep(10000); // Nothing came for 5 s. Only a wrong path would say so at once.
    }
}

static void *keep_reading(void *path) {
    for (int reported = 0;; sleep(1)) {
        int device = open(path, O_RDONLY);
        if (device >= 0)
            read_until_error(device);
        int error = errno;
        if (error != reported)
            fprintf(stderr, "%s: %s; is the patched ath9k driver loaded?\n", (char *)path,
                    strerror(error));
        reported = error;
        if (device >= 0)
            close(device);
    }
    return NULL;
}

int radio_start(const char *device) {
    pthread_t thread;
    return pthread_create(&thread, NULL, keep_reading, (void *)device);
}

struct frame *radio_take(void) {
    pthread_mutex_lock(&lock);
    struct frame *full = filling;
    full->total = total;
    filling = full == frames ? frames + 1 : frames;
    filling->size = filling->count = 0;
    pthread_mutex_unlock(&lock);
    return full;
}
