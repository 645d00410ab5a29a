/* A CMSIS-DSP filter. A row is a block of reference samples, then as many desired ones. */
#include "dsp/filtering_functions.h"
#include "given.h"

static INSTANCE filter;
static input_t weights[TAPS], history[TAPS + ANSWERS], errors[ANSWERS];

void setup(void)
{
#if FLOATS
    INIT(&filter, TAPS, weights, history, RATE, ANSWERS);
#else
    INIT(&filter, TAPS, weights, history, RATE, ANSWERS, 0);
#endif
}

__attribute__((noinline)) void call(input_t *in, output_t *out)
{
    FILTER(&filter, in, in + ANSWERS, out, errors, ANSWERS);
}
