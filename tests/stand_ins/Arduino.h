// Enough of Arduino for sketches to run on this computer. The headers in this folder stand in for
// the vendors', with the same signatures. Serial is standard input and output, and time passes
// only by delay(). The button is down while millis() is within the ranges in $PRESSES.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string>

#define F(text) (reinterpret_cast<const __FlashStringHelper *>(text))
#define PI 3.14
#define B1 1
enum { LOW, HIGH, INPUT_PULLUP, A0 = 14 };
class __FlashStringHelper;
typedef std::string String;

inline unsigned long &clock_millis() { static unsigned long now; return now; }
inline unsigned long millis() { return clock_millis(); }
inline unsigned long micros() { return 1000 * millis(); }
inline void delay(unsigned long time) { clock_millis() += time; }
inline void yield() { delay(1); }
inline void pinMode(int, int) {}
inline int analogRead(int pin) { return atoi(getenv("ANALOG")) + pin; }

inline int digitalRead(int)
{
    unsigned long from, to;
    int used;
    for (const char *at = getenv("PRESSES"); at && sscanf(at, "%lu-%lu%n", &from, &to, &used) == 2; at += used) {
        if (millis() >= from && millis() < to) return LOW;
    }
    return HIGH;
}

class Stream {
public:
    void begin(unsigned long) {}
    int available() { return millis() >= 1000 && ungetc(getchar(), stdin) != EOF; }
    int read() { return getchar(); }
    size_t readBytesUntil(char end, char *to, size_t most)
    {
        size_t count = 0;
        for (int c; count < most && (c = read()) != EOF && c != end;) to[count++] = (char)c;
        return count;
    }
    size_t write(uint8_t byte) { return (size_t)putchar(byte); }
    void print(char c) { putchar(c); }
    void print(const char *text) { fputs(text, stdout); }
    void print(const __FlashStringHelper *text) { print(reinterpret_cast<const char *>(text)); }
    void print(int value) { print((long)value); }
    void print(long value) { printf("%ld", value); }
    void print(double value, int digits) { printf("%.*f", digits, value); }
    void println() { print('\n'); }
    template <class... Arguments> void println(Arguments... arguments) { print(arguments...), println(); }
};

static Stream Serial __attribute__((unused));
