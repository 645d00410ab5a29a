// The part of the serial console that no model changes: reading lines, and the link to
// `neurogen device`.
//
// A typed line is split at commas, and only a field is buffered, so it may be of any length.
// A frame is STX, then in hex a sequence number, an operation, a 16-bit offset, data and a
// CRC-16, then a newline. The computer waits for the reply to each, and none would overflow a
// 64-byte buffer. While it is linked the sketch's loop() waits, so weights cannot change under it.
#ifndef NEUROGEN_CONSOLE_HPP
#define NEUROGEN_CONSOLE_HPP

#include <Arduino.h>

#include "numbers.hpp"
#include "serial.hpp"

namespace neurogen {

struct Frame {
    uint8_t sequence, operation;
    uint16_t offset;
    const uint8_t *data;
    uint8_t size;
    bool repeated;  // The reply was lost: give it again, but don't learn twice.

    // Copies the data into an object, if it lies within it.
    bool into(void *object, size_t objectSize) const
    {
        const bool fits = offset <= objectSize && size <= objectSize - offset;
        if (fits) {
            memcpy(static_cast<uint8_t *>(object) + offset, data, size);
        }
        return fits;
    }
};

// `Model` defines splits(), takeField(), takeLine(), takeFrame() and unlinked().
template <class Model, size_t fieldSize>
class Console {
public:
    // Call this from loop(). It handles what has arrived, and never waits for the rest of a line.
    void poll()
    {
        do {
            for (int waiting = port.available(); waiting > 0; waiting--) {
                watchForOverflow();
                take((uint8_t)port.read());
            }
            watchTheClock();
        } while (linked);
    }

protected:
    explicit Console(Stream &stream) : port(stream) {}

    // Writes in blocks, since some cores send a USB packet for each write. A long reply must also
    // let the ESP8266's watchdog be fed.
    void reply(const void *bytes, size_t count)
    {
        uint8_t block[blockSize], used = 0;
        for (const uint8_t *byte = static_cast<const uint8_t *>(bytes); count > 0; count--, byte++) {
            addToCrc(*byte);
            block[used++] = hexDigit(*byte >> 4);
            block[used++] = hexDigit(*byte & 15);
            if (used == blockSize || count == 1) {
                port.write(block, used);
                used = 0;
                yield();
            }
        }
    }

    // An empty field is a missing value.
    static bool parse(const char *text, float &value)
    {
        value = NAN;
        return !*text || parseNumber(text, value);
    }

    Stream &port;

private:
    enum : uint8_t { blockSize = 32, frameStart = 2, shortestFrame = 6, greeting = 'H', farewell = 'B' };
    enum : uint16_t { linkMillis = 3000, sentMillis = 1000, typedMillis = 30000 };

    Model &model() { return *static_cast<Model *>(this); }
    static uint8_t hexDigit(int value) { return (uint8_t)(value + (value < 10 ? '0' : 'a' - 10)); }

    void addToCrc(uint8_t byte)
    {
        crc ^= (uint16_t)((unsigned)byte << 8);
        for (uint8_t bits = 8; bits > 0; bits--) {
            crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
        }
    }

    // An AVR drops what its full buffer cannot take, and two half lines can make a plausible one.
    // USB drops nothing: it makes the computer wait.
    void watchForOverflow()
    {
#if defined(ARDUINO_ARCH_AVR) && defined(SERIAL_RX_BUFFER_SIZE) && !defined(USBCON)
        if (port.available() >= SERIAL_RX_BUFFER_SIZE - 1) {
            suspect = SERIAL_RX_BUFFER_SIZE;
        }
        if (suspect > 0) {
            suspect--;
            garbled = true;
        }
#endif
    }

    // A line that stalls is void, or its start would pass for the whole of it.
    void watchTheClock()
    {
        const bool begun = length > 0 || fields > 0;
        if (begun && !garbled && port.available() == 0 && millis() - lastByte > (rushed ? sentMillis : typedMillis)) {
            garbled = true;
            port.println(F("? That line did not end. Set your monitor to send a newline."));
        }
        if (linked && millis() - lastFrame > linkMillis) {
            unlink();
        }
        if (linked) {
            yield();
        }
    }

    void unlink()
    {
        linked = false;
        model().unlinked();
    }

    void take(uint8_t c)
    {
        rushed = millis() - lastByte < 10;  // Faster than anyone types.
        lastByte = millis();
        if (c == frameStart) {
            startLine();
            inFrame = true;
        } else if (c == '\n' || c == '\r') {
            if (inFrame) {
                endFrame();
            } else if (length > 0 || fields > 0 || garbled) {
                endField(true);
                model().takeLine(garbled ? -1 : fields);
            }
            startLine();
        } else if (inFrame) {
            takeDigit(c);
        } else if (c == ',' && model().splits(fields)) {
            endField(false);
        } else if (c == '\b' || c == 127) {
            garbled = garbled || length == 0;
            length = length > 0 ? length - 1 : 0;
        } else if (c == '\0' || length + 1 == fieldSize) {
            garbled = true;
        } else if (length > 0 || c != ' ') {
            buffer[length++] = c;
        }
    }

    void startLine()
    {
        length = 0;
        fields = 0;
        garbled = inFrame = false;
    }

    void endField(bool last)
    {
        while (length > 0 && buffer[length - 1] == ' ') {
            length--;
        }
        buffer[length] = '\0';
        length = 0;
        garbled = garbled || !model().takeField(fields++, reinterpret_cast<const char *>(buffer), last);
    }

    void takeDigit(uint8_t c)
    {
        const uint8_t value = (uint8_t)(c - (c <= '9' ? '0' : 'a' - 10));
        garbled = garbled || value > 15 || length / 2 == fieldSize;
        if (!garbled) {
            buffer[length / 2] = (uint8_t)(buffer[length / 2] << 4 | value);
            length++;
        }
    }

    void endFrame()
    {
        crc = 0xFFFF;
        for (size_t i = 0; i < length / 2; i++) {
            addToCrc(buffer[i]);
        }
        if (garbled || length % 2 || length / 2 < shortestFrame || crc != 0) {
            return;  // The computer will send it again.
        }
        const Frame frame = {buffer[0], buffer[1], (uint16_t)(buffer[2] | (unsigned)buffer[3] << 8), buffer + 4,
            (uint8_t)(length / 2 - shortestFrame), buffer[0] == lastSequence};
        if (frame.operation == greeting || frame.operation == farewell) {
            unlink();
            linked = frame.operation == greeting;
        }

        crc = 0xFFFF;
        port.write((uint8_t)frameStart);
        reply(&frame.sequence, 1);
        // Without the link, the board has restarted or has been left to itself: say so.
        const uint8_t done = frame.operation == farewell || (linked && model().takeFrame(frame));
        reply(&done, 1);
        const uint8_t check[] = {(uint8_t)(crc >> 8), (uint8_t)crc};
        reply(check, sizeof check);
        port.println();
        lastSequence = frame.sequence;
        lastFrame = millis();
    }

    uint8_t buffer[fieldSize] = {};
    size_t length = 0;
    int fields = 0;
    unsigned long lastByte = 0, lastFrame = 0;
    uint16_t crc = 0, suspect = 0;
    uint8_t lastSequence = 0;
    bool garbled = false, inFrame = false, rushed = false, linked = false;
};

}  // namespace neurogen

#endif
