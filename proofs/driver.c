/* Calls a model's arithmetic on every input and in every state, for eva.py. */
#include "model.h"

static volatile model_input_t any_input;
static volatile model_output_t any_output;
static volatile unsigned char any_byte;
static volatile int any_int;
static volatile int32_t any_reading;
static volatile float any_float;

/* Any readings at all, NaN and infinity among them. */
static void read(float *floats, int32_t *integers, int count)
{
    for (int i = 0; i < count; i++) {
        floats[i] = any_float;
        integers[i] = any_reading;
    }
}

static void convert(void)
{
    float floats[MODEL_INPUTS + MODEL_OUTPUTS];
    int32_t integers[MODEL_INPUTS + MODEL_OUTPUTS];
    model_input_t in[MODEL_INPUTS];
    model_output_t out[MODEL_OUTPUTS];
    read(floats, integers, MODEL_INPUTS + MODEL_OUTPUTS);
    model_encode(floats, in);
    model_encode_int(integers, in);
    model_encode_target(floats, out);
    model_encode_target_int(integers, out);
    for (int i = 0; i < MODEL_OUTPUTS; i++) {
        out[i] = any_output;
    }
    model_decode(out, floats);
    model_decode_int(out, integers);
}

#ifdef PUSHES
static void stream(void)
{
    float floats[MODEL_CHANNELS];
    int32_t integers[MODEL_CHANNELS];
    model_input_t in[MODEL_INPUTS];
    model_stream_t state;
    read(floats, integers, MODEL_CHANNELS);
    model_stream_init(&state);
    for (int i = 0; i < PUSHES; i++) {
        model_stream_push_int(&state, integers, in);
    }
    model_stream_push(&state, floats, in);
}
#endif

int main(void)
{
#ifndef FILTERS
    convert();
#endif
#ifdef PUSHES
    stream();
#endif
    model_input_t in[MODEL_INPUTS];
    model_output_t out[MODEL_OUTPUTS];
    for (int i = 0; i < MODEL_INPUTS; i++) {
        in[i] = any_input;
    }
#ifndef FILTERS
    model_predict(in, out);
#ifdef MODEL_CLASSES
    model_classify(in);
#endif
#endif

#ifdef LEARNS
    model_learner_t learner;
    model_learner_init(&learner);
    for (size_t i = 0; i < sizeof learner; i++) {
        ((unsigned char *)&learner)[i] = any_byte;
    }
    for (int i = 0; i < MODEL_OUTPUTS; i++) {
        out[i] = any_output;
    }
#ifdef MODEL_TAPS
    /* Two fields have less than their types' range. That holds for ever if each call keeps it. */
    const unsigned head = learner.head;
    const int32_t moved = learner.moved;
    if (head >= MODEL_TAPS || moved < 0 || moved > INT32_C(8000) * 65536) {
        return 0;
    }
    learner.head = (uint16_t)head;
    learner.moved = moved;
#endif
    model_learner_update(&learner, in, out, out);
#ifdef MODEL_TAPS
    /*@ assert learner.head < MODEL_TAPS && 0 <= learner.moved <= 8000 * 65536; */
#endif
#ifdef MODEL_CLASSES
    model_learner_teach(&learner, in, any_int);
#endif
    model_learner_set_rate(&learner, (uint32_t)any_int * (uint32_t)any_int);
#endif
    return 0;
}
