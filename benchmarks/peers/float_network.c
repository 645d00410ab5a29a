/* One hidden layer in floats. With RATE, it also learns by backpropagation the label that
 * follows the inputs. It answers with the class. */
#include "given.h"
#include "reciprocal.h"

#define EACH(i, count) for (int i = 0; i < count; i++)

static float w1[HIDDEN][INPUTS] = W1, b1[HIDDEN] = B1, w2[OUTPUTS][HIDDEN] = W2, b2[OUTPUTS] = B2;

/* exp(-x) is about (1 - x / 256)^256, which is cheaper than any library's. */
static inline float logistic(float x)
{
    float e = 1 - x / 256;
    e *= e, e *= e, e *= e, e *= e, e *= e, e *= e, e *= e, e *= e;
    return reciprocal(1 + e);
}

static inline float relu(float x) { return x > 0 ? x : 0; }

void setup(void) {}

__attribute__((noinline)) void call(input_t *in, output_t *out)
{
    float hidden[HIDDEN], net[OUTPUTS];
    int best = 0;
    EACH(j, HIDDEN) {
        float sum = b1[j];
        EACH(i, INPUTS) sum += w1[j][i] * in[i];
        hidden[j] = ACTIVATION(sum);
    }
    EACH(k, OUTPUTS) {
        float sum = b2[k];
        EACH(j, HIDDEN) sum += w2[k][j] * hidden[j];
        net[k] = sum;
        best = sum > net[best] ? k : best;
    }
    *out = best;
#ifdef RATE
    float step[OUTPUTS], target[OUTPUTS] = {0};
    target[(int)in[INPUTS]] = 1;
    EACH(k, OUTPUTS) {
        const float y = logistic(net[k]);
        step[k] = RATE * (target[k] - y) * y * (1 - y);
        b2[k] += step[k];
    }
    EACH(j, HIDDEN) {
        float error = 0;
        EACH(k, OUTPUTS) error += step[k] * w2[k][j], w2[k][j] += step[k] * hidden[j];
        error *= hidden[j] * (1 - hidden[j]);
        b1[j] += error;
        EACH(i, INPUTS) w1[j][i] += error * in[i];
    }
#endif
}
