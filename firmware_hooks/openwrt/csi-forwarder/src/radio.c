#include "radio.h"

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

// Cuts a record off after its frame's addresses. Returns its new size, or 0 if it is malformed.
static size_t strip(uint8_t *record, size_t size) {
    struct header *header = (struct header *)record;
    size_t csi_end = sizeof *header + header->csi_size;
    if (size != csi_end + header->frame_size + TRAILER_BYTES)
        return 0;
    if (header->frame_size > MAC_HEADER_BYTES)
        header->frame_size = MAC_HEADER_BYTES;
    return csi_end + header->frame_size;
}

static void keep(const uint8_t *record, uint16_t size) {
    pthread_mutex_lock(&lock);
    total++;
    if (size && filling->size + sizeof size + size <= MAX_RECORDS_BYTES) {
        memcpy(filling->records + filling->size, &size, sizeof size);
        memcpy(filling->records + filling->size + sizeof size, record, size);
        filling->size += sizeof size + size;
        filling->count++;
    }
    pthread_mutex_unlock(&lock);
}

// Returns an error number, or 0 after a silence.
static int read_while_heard(const char *path) {
    static uint8_t record[DRIVER_BYTES];
    int device = open(path, O_RDONLY);
    if (device < 0)
        return errno;
    ssize_t size;
    while ((size = read(device, record, sizeof record)) > 0)
        keep(record, strip(record, size));
    int error = size < 0 ? errno : 0;
    close(device);
    return error;
}

// Any program's close stops the recording for all, so after a silence the device is opened again.
static void *keep_reading(void *path) {
    for (int reported = 0;; usleep(reported ? 1000000 : 10000)) {
        int error = read_while_heard(path);
        if (error && error != reported)
            fprintf(stderr, "%s: %s; is the Atheros CSI Tool's driver loaded?\n", (char *)path,
                    strerror(error));
        reported = error;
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
