// Samples the analog pins in the background, on an ATmega328P, 2560 or 32U4. It takes Timer 1 and
// the ADC, so analogRead(), Servo and that timer's PWM pins are then of no use.
// It defines an interrupt, so include it in one file only.
#ifndef NEUROGEN_SAMPLER_HPP
#define NEUROGEN_SAMPLER_HPP

#include <Arduino.h>

#if defined(TIMER1_COMPB_vect) && defined(TIMSK1) && defined(WGM12) && defined(ADATE)
#define NEUROGEN_SAMPLER

#include <util/atomic.h>

namespace neurogen {
namespace adc {

// A ring of samples. The interrupt fills the one at `head`, and the sketch takes the one at `tail`.
struct Queue {
    int16_t *start, *end, *head, *tail;
    uint16_t lost;
    uint8_t channels, channel;
};
static Queue queue;

__attribute__((always_inline)) inline void select(uint8_t input)
{
#ifdef __AVR_ATmega32U4__
    input = analogPinToChannel(input);
#endif
#ifdef MUX5
    ADCSRB = (uint8_t)((ADCSRB & ~_BV(MUX5)) | (input & 8 ? _BV(MUX5) : 0));
#endif
    ADMUX = (uint8_t)((ADMUX & (_BV(REFS1) | _BV(REFS0))) | (input & 7));
}

// Each tick takes the last conversion's result, and starts the next.
ISR(TIMER1_COMPB_vect)
{
    queue.head[queue.channel] = (int16_t)ADC;
    const uint8_t next = (uint8_t)(queue.channel + 1 < queue.channels ? queue.channel + 1 : 0);
    select(queue.channel = next);
    ADCSRA |= _BV(ADSC);
    if (next == 0) {
        int16_t *head = queue.head + queue.channels;
        head = head == queue.end ? queue.start : head;
        if (head != queue.tail) {
            queue.head = head;
        } else if (queue.lost < UINT16_MAX) {
            queue.lost++;
        }
    }
}

// Converts once in every `cycles`, as nearly as the timer can count them.
static inline bool start(uint32_t cycles, int16_t *ring, size_t size, uint8_t channels)
{
    // The slowest clock of the ADC is its most exact. A conversion takes up to 14 of its periods,
    // and other interrupts may put off the start.
    const uint8_t fastestAdc = 5, slowestTimer = 5;
    uint8_t adcClock = 7, timerClock = 1, shift = 0;
    while (adcClock >= fastestAdc && (14u << adcClock) + 256 > cycles) {
        adcClock--;
    }
    for (; timerClock <= slowestTimer && cycles >> shift > UINT16_MAX; timerClock++) {
        shift = (uint8_t)(shift + (timerClock < 3 ? 3 : 2));
    }
    if (adcClock < fastestAdc || timerClock > slowestTimer) {
        return false;
    }
    TIMSK1 = TCCR1B = TCCR1A = 0;
    ADCSRA = (uint8_t)(_BV(ADEN) | adcClock);
    analogRead(A0);  // It sets the reference that the sketch chose, and gives the first tick its result.
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        queue = Queue{ring, ring + size, ring, ring, 0, channels, 0};
    }
    if (channels == 1) {
        // With no pin to change, the timer itself can trigger the ADC, so a late interrupt adds no jitter.
        ADCSRB = (uint8_t)((ADCSRB & ~_BV(ADTS1)) | _BV(ADTS2) | _BV(ADTS0));
        TIFR1 = _BV(OCF1B);
        ADCSRA |= _BV(ADATE);
    }
    TCCR1B = _BV(WGM12);
    OCR1B = OCR1A = (uint16_t)(((cycles + (1u << shift >> 1)) >> shift) - 1);
    TCNT1 = 0;
    TIFR1 = _BV(OCF1B);
    TIMSK1 = _BV(OCIE1B);
    TCCR1B = (uint8_t)(_BV(WGM12) | timerClock);
    return true;
}

}  // namespace adc

// Reads the first `channels` analog pins in turn, evenly spaced, and holds up to `queued` samples of
// them all. The values are those of analogRead(). There can be only one.
template <uint8_t channels, size_t queued>
class Sampler {
public:
    // Starts afresh, at `rate` samples a second. Returns false if the ADC or the timer cannot go at that rate.
    __attribute__((always_inline)) bool begin(float rate)
    {
        const float cycles = F_CPU / (rate * channels) + 0.5f;
        return rate > 0 && cycles < 1e9f && adc::start((uint32_t)cycles, ring, size, channels);
    }

    // Takes the oldest `count` samples, with their channels interleaved. Returns false, and takes
    // none, if there are not yet so many, or if lost() has something to tell.
    bool read(int16_t *samples, size_t count)
    {
        if (waiting() < count * channels) {
            return false;
        }
        int16_t *tail = adc::queue.tail;
        for (size_t left = count * channels; left > 0; left--) {
            *samples++ = *tail++;
            tail = tail == ring + size ? ring : tail;
        }
        ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
            adc::queue.tail = tail;
        }
        return true;
    }

    // At least how many samples were lost since the last call, because the queue was full. Those that it
    // held are then dropped too, and counted, so that what is read next has no gap in it.
    uint32_t lost()
    {
        ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
            if (const uint16_t refused = adc::queue.lost) {
                adc::queue.lost = 0;
                adc::queue.tail = adc::queue.head;
                return (uint32_t)refused + queued;
            }
        }
        return 0;
    }

private:
    static constexpr size_t size = (queued + 1) * channels;

    // In values.
    size_t waiting() const
    {
        int ahead = 0;
        ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
            ahead = adc::queue.lost ? 0 : (int)(adc::queue.head - adc::queue.tail);
        }
        return (size_t)(ahead < 0 ? ahead + (int)size : ahead);
    }

    int16_t ring[size];
};

}  // namespace neurogen
#endif

#endif
