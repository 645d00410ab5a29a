// Sound in the background, in the counts of a WAV file: 16 bits, centred on 0. On an AVR it comes from
// the analog pins, by sampler.hpp. On an ESP32 it comes from an I2S microphone, by DMA.
// Both have the begin(), read() and lost() of a Sampler.
#ifndef NEUROGEN_MICROPHONE_HPP
#define NEUROGEN_MICROPHONE_HPP

#include "pins.hpp"
#include "sampler.hpp"

#ifdef NEUROGEN_I2S_PINS
#include "i2s.hpp"
#endif

#if defined(NEUROGEN_SAMPLER)
#define NEUROGEN_MICROPHONE

namespace neurogen {

// The ADC's whole range is a WAV file's. `silence` is what analogRead() gives when all is quiet.
template <uint8_t channels, size_t queued, int silence = 512>
class Microphone : public Sampler<channels, queued> {
public:
    bool read(int16_t *samples, size_t count)
    {
        if (!Sampler<channels, queued>::read(samples, count)) {
            return false;
        }
        for (size_t i = 0; i < count * channels; i++) {
            const int level = samples[i] - silence;
            samples[i] = (int16_t)(constrain(level, -512, 511) * 64);
        }
        return true;
    }
};

}  // namespace neurogen
#elif defined(NEUROGEN_I2S_PINS)
#define NEUROGEN_MICROPHONE

namespace neurogen {

// The DMA's buffers take the place of a queue, and the microphone's own silence is 0.
template <uint8_t channels, size_t, int = 0>
class Microphone {
public:
    // Returns false if the driver could not start. Once it has, this only drops what is waiting.
    bool begin(float rate)
    {
        started = started || port.open((uint32_t)(rate + 0.5f));
        if (started) {
            dropWaiting();
        }
        return started;
    }

    // It waits for the samples, so that other tasks can run.
    bool read(int16_t *samples, size_t count)
    {
        for (size_t done = 0; done < count;) {
            I2sFrame frames[atOnce];
            const size_t wanted = count - done < atOnce ? count - done : +atOnce;
            const size_t got = started ? port.read(frames, wanted, patience) : 0;
            for (size_t i = 0; i < got; i++) {
                convert(frames[i], samples + done++ * channels);
            }
            if (got < wanted || (overrun += port.takeOverrun()) > 0) {
                overrun += (uint32_t)done;
                return false;
            }
        }
        return true;
    }

    uint32_t lost()
    {
        overrun += started ? port.takeOverrun() : 0;
        return overrun > 0 ? dropWaiting() : 0;
    }

private:
    static_assert(channels <= 2, "I2S carries one microphone or two.");
    enum : size_t { atOnce = 16, patience = 1000 };

    // A lone microphone speaks in the slot that its L/R pin chooses, and the other is pulled low.
    static void convert(const I2sFrame &frame, int16_t *sample)
    {
        const int32_t first = frame.slots[0] >> 16, second = frame.slots[1] >> 16, both = first + second;
        sample[channels - 1] = (int16_t)second;
        sample[0] = (int16_t)(channels == 2 ? first : both < INT16_MIN ? INT16_MIN : both > INT16_MAX ? INT16_MAX : both);
    }

    // Returns how many samples are gone, with those that were overrun.
    uint32_t dropWaiting()
    {
        I2sFrame frames[atOnce];
        uint32_t gone = overrun;
        for (size_t got = atOnce; got == atOnce; gone += (uint32_t)got) {
            got = port.read(frames, atOnce, 0);
        }
        overrun = 0;
        return gone + port.takeOverrun();
    }

    I2sPort port;
    uint32_t overrun = 0;
    bool started = false;
};

}  // namespace neurogen
#endif

#endif
