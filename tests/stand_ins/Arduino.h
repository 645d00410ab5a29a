// Enough of Arduino for sketches to run on this computer. The headers in this folder stand in for
// the vendors', with the same signatures and the same limits.
//
// Serial is standard input and output. Time passes only by delay() and yield(). The button is down
// while millis() is within the ranges in $PRESSES. An analog pin reads $ANALOG plus its number, and
// each read is logged in analog.log.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string>

#include "variant.h"
#ifdef ARDUINO_ARCH_STM32
#include <clock.h>

#include "stm32_hal_flash.h"
#endif

#define F(text) (reinterpret_cast<const __FlashStringHelper *>(text))
#define PI 3.14
#define B1 1
enum { LOW, HIGH, INPUT_PULLUP };
enum { PullUp };  // As in Mbed.
typedef int flash_status_t;  // As in the R4's core.
class __FlashStringHelper;
typedef std::string String;

inline uint64_t &clock_micros() { static uint64_t now; return now; }
inline uint64_t &last_yield() { static uint64_t time; return time; }
inline unsigned long millis() { return (uint32_t)(clock_micros() / 1000); }
inline unsigned long micros() { return (uint32_t)clock_micros(); }
inline void delay(unsigned long time) { last_yield() = clock_micros() += 1000 * time; }
inline void yield() { last_yield() = clock_micros() += 10; }

inline void require(bool condition, const char *fault)
{
    if (!condition) fputs(fault, stderr), abort();
}

inline int &button_pin() { static int pin = -1; return pin; }
inline void pinMode(int pin, int) { require(is_gpio(button_pin() = pin), "no such pin"); }

inline int analogRead(int pin)
{
    static FILE *log = fopen("analog.log", "w");
    require(is_analog(pin), "not an analog pin");
    require(pin != button_pin(), "the button is on a sensor's pin");
    fprintf(log, "%d %llu\n", pin, (unsigned long long)clock_micros());
    return atoi(getenv("ANALOG")) + pin;
}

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
    virtual int available() = 0;
    virtual int peek() = 0;
    virtual int read() = 0;
    virtual size_t write(uint8_t byte) = 0;
    virtual size_t write(const uint8_t *bytes, size_t count) = 0;
    virtual void flush() {}

    void print(char c) { write((uint8_t)c); }
    void print(const char *text) { write((const uint8_t *)text, strlen(text)); }
    void print(const __FlashStringHelper *text) { print(reinterpret_cast<const char *>(text)); }
    void print(int value) { print((long)value); }
    void print(long value) { print((double)value, 0); }
    void print(double value, int digits)
    {
        char text[400];
        snprintf(text, sizeof text, "%.*f", digits, value);
        print(text);
    }
    void println() { print('\n'); }
    template <class... Arguments> void println(Arguments... arguments) { print(arguments...), println(); }
};

// The cable is in the socket that $SOCKET names, by default the UART's, and the computer opens the
// port at $OPENED milliseconds. With $PACKETS, each write adds a byte to packets.log.
class Socket : public Stream {
public:
    explicit Socket(const char *name) : plugged(strcmp(name, getenv("SOCKET") ? getenv("SOCKET") : "uart") == 0) {}
    void begin(unsigned long) { begun = true; }
    int available() override { return peek() != EOF; }
    int availableForWrite() { return plugged ? 256 : 0; }
    int peek() override { return connected() && millis() >= 1000 ? ungetc(getchar(), stdin) : EOF; }
    int read() override { return available() ? getchar() : EOF; }
    size_t write(uint8_t byte) override { return write(&byte, 1); }

    size_t write(const uint8_t *bytes, size_t count) override
    {
        static FILE *packets = getenv("PACKETS") ? fopen("packets.log", "w") : nullptr;
#ifdef ARDUINO_ARCH_ESP8266
        clock_micros() += 87 * count;
        require(clock_micros() - last_yield() < 3200000, "the watchdog reset the chip");
#endif
        if (packets) fputc('p', packets);
        return connected() ? fwrite(bytes, 1, count, stdout) : 0;
    }

private:
    bool connected() const { return plugged && begun && millis() >= (unsigned long)atoi(getenv("OPENED") ? getenv("OPENED") : "0"); }
    bool plugged, begun = false;
};

struct HardwareSerial : Socket {
    HardwareSerial() : Socket("uart") { begin(0); }
};

#ifdef USE_TINYUSB
extern HardwareSerial Serial;  // Adafruit_TinyUSB.h brings it.
#else
static HardwareSerial Serial;
#endif
