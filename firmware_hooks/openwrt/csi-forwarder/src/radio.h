// Reads the driver on a thread of its own: its ring holds only 15 records, and reads block.
#pragma once
#include "wire.h"

// Returns 0, or an error number.
int radio_start(const char *device);

// The records since the last call, with `size`, `count` and `total` in host order.
// The frame is the caller's until the next call.
struct frame *radio_take(void);
