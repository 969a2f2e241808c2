// Cards' own packings, which PicoScenes keeps as they are. Each queues a packet whose kind has its
// shape; the matrix must outlive the queue.
#pragma once
#include "queue.h"

// `selection` has two bits for each stored row: its antenna.
void intel5300_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix,
                     int selection);
void atheros_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix);
void feitcsi_queue(struct decoder *decoder, struct packet *packet, const uint8_t *matrix);
