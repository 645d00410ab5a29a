/* One hidden ReLU layer in bytes, with no saturation. It answers with the class. */
#include "given.h"

static const int8_t w1[HIDDEN][INPUTS] = W1, w2[OUTPUTS][HIDDEN] = W2;
static const int32_t b1[HIDDEN] = B1, b2[OUTPUTS] = B2;

void setup(void) {}

__attribute__((noinline)) void call(input_t *in, output_t *out)
{
    int8_t hidden[HIDDEN];
    int32_t most = INT32_MIN;
    for (int j = 0; j < HIDDEN; j++) {
        int32_t sum = b1[j];
        for (int i = 0; i < INPUTS; i++) {
            sum += w1[j][i] * in[i];
        }
        hidden[j] = sum > 0 ? sum >> SHIFT : 0;
    }
    for (int k = 0; k < OUTPUTS; k++) {
        int32_t sum = b2[k];
        for (int j = 0; j < HIDDEN; j++) {
            sum += w2[k][j] * hidden[j];
        }
        if (sum > most) {
            most = sum, *out = k;
        }
    }
}
