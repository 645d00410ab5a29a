/* An ESP32 divides with its FPU's help, but the emulated one would call a soft-float routine.
 * Newton's method is the fairer stand-in. */
#include <stdint.h>

static inline float reciprocal(float x)
{
#ifdef __XTENSA__
    union { float value; uint32_t bits; } guess = {x};
    guess.bits = 0x7EF311C7 - guess.bits;
    guess.value *= 2 - x * guess.value;
    return guess.value * (2 - x * guess.value);
#else
    return 1 / x;
#endif
}
