/* LMS with no saturation and no delay line: a row is the last TAPS samples, then the desired one. */
#include "given.h"
#include "reciprocal.h"

static input_t weights[TAPS];

void setup(void) {}

__attribute__((noinline)) void call(input_t *in, output_t *out)
{
#if FLOATS
    float sum = 0, energy = 1e-3f;
    for (int i = 0; i < TAPS; i++) {
        sum += weights[i] * in[i];
        energy += in[i] * in[i];
    }
    const float step = RATE * (in[TAPS] - sum) * (NORMALISED ? reciprocal(energy) : 1);
    for (int i = 0; i < TAPS; i++) {
        weights[i] += step * in[i];
    }
    *out = sum;
#else
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++) {
        sum += (int32_t)weights[i] * in[i];
    }
    const int16_t estimate = sum >> 15, step = (int32_t)RATE * (in[TAPS] - estimate) >> 14;
    for (int i = 0; i < TAPS; i++) {
        weights[i] += (int32_t)step * in[i] >> 16;
    }
    *out = estimate;
#endif
}
