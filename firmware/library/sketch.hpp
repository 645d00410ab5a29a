// What the examples share: the board's pins and serial port, a sample clock, and typed lines.
#ifndef NEUROGEN_SKETCH_HPP
#define NEUROGEN_SKETCH_HPP

#include <Arduino.h>
#include <string.h>

#include "numbers.hpp"
#include "pins.hpp"
#include "serial.hpp"

namespace neurogen {

constexpr int analogPinCount = sizeof analogPins / sizeof *analogPins;

// Reads the board's analog pins by number, from 0. One that it lacks gives a missing value.
inline float analogInput(int number) { return number < analogPinCount ? (float)analogRead(analogPins[number]) : NAN; }

// The same, centred and scaled from the ADC's bits to 16. A pin that the board lacks gives 0.
inline int16_t analogSample(int number)
{
    const int32_t scaled = number < analogPinCount ? ((int32_t)analogRead(analogPins[number]) << (16 - adcBits)) - 32768 : 0;
    return (int16_t)(scaled < INT16_MAX ? scaled : INT16_MAX);
}

inline void checkAnalogPins(int needed)
{
    if (needed > analogPinCount) {
        serial().println(F("This board has too few analog pins. Change the sketch to read your sensors."));
    }
}

// Spaces samples evenly, and does not drift. Times are in the unit of `now`.
class SampleClock {
public:
    // The period is whole + fraction / 65536.
    constexpr SampleClock(uint32_t whole_, uint16_t fraction_ = 0) : whole(whole_), fraction(fraction_) {}

    // The first sample is due at once.
    void start(uint32_t now) { last = now - whole; }

    bool due(uint32_t now)
    {
        const uint16_t nextPhase = (uint16_t)(phase + fraction);
        const uint32_t period = whole + (nextPhase < phase);
        if (now - last < period) {
            return false;
        }
        last += period;
        phase = nextPhase;
        if ((now - last) / maxBacklog >= period) {
            last = now;
            missed = true;
        }
        return true;
    }

    // Lets go of the samples that are overdue, for a sketch that has no use for them.
    void skip(uint32_t now)
    {
        const bool before = missed;
        while (due(now)) {
        }
        missed = before;
    }

    // True once, after the first time that the sketch was too late to catch up.
    bool fellBehind()
    {
        const bool news = missed && !reported;
        reported = missed;
        return news;
    }

private:
    enum : uint8_t { maxBacklog = 8 };
    const uint32_t whole;
    const uint16_t fraction;
    uint32_t last = 0;
    uint16_t phase = 0;
    bool missed = false, reported = false;
};

// Collects a typed line of under `size` bytes, without waiting for it.
template <size_t size>
class LineReader {
public:
    // Returns true when `text` is a new line, without spaces at its ends. One that is too long is empty.
    bool poll()
    {
        while (serial().available() > 0) {
            const char c = (char)serial().read();
            if (c == '\n' || c == '\r') {
                if (length > 0) {
                    return endLine();
                }
            } else if (length >= size - 1) {
                length = c == ' ' ? length : size;
            } else if (length > 0 || c != ' ') {
                text[length++] = c;
            }
        }
        return false;
    }

    // Returns false unless the line is `count` numbers, separated by commas.
    bool numbers(float *values, int count)
    {
        char *field = text;
        for (int i = 0; i < count; i++) {
            char *const end = field + strcspn(field, ",");
            if ((*end == ',') != (i + 1 < count)) {
                return false;
            }
            *end = '\0';
            if (!parseNumber(field + strspn(field, " "), values[i])) {
                return false;
            }
            field = end + 1;
        }
        return true;
    }

    char text[size] = {};

private:
    bool endLine()
    {
        length = length < size ? length : 0;
        while (length > 0 && text[length - 1] == ' ') {
            length--;
        }
        text[length] = '\0';
        length = 0;
        return true;
    }

    size_t length = 0;
};

}  // namespace neurogen

#endif
