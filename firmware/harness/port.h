/* How a test driver talks to neurogen: requests in, replies out, and a stopwatch. The rest is in
 * each harness's own port.h, which follows this. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Room for an array that starts `skew` elements past a multiple of eight bytes. */
#define PLACE(type, name, count, skew) \
    type name##_room[(count) + 3] __attribute__((aligned(8))); \
    type *const name = name##_room + (skew) % 4
