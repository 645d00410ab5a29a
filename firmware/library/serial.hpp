// The serial port that the board's USB sockets lead to.
#ifndef NEUROGEN_SERIAL_HPP
#define NEUROGEN_SERIAL_HPP

#include <Arduino.h>
#ifdef USE_TINYUSB
#include <Adafruit_TinyUSB.h>  // On Adafruit's cores, Serial is in this library.
#endif

#if defined(CONFIG_IDF_TARGET_ESP32C3) || (defined(CONFIG_IDF_TARGET_ESP32S3) && defined(ARDUINO_USB_MODE) && ARDUINO_USB_MODE)
#include <HWCDC.h>

namespace neurogen {

// These boards have a socket on the chip's own USB, or one on a UART, or both. Serial is only one
// of them, and nothing tells which has the cable. So this listens and prints on both.
class BothSockets : public Stream {
public:
    void begin(unsigned long baud)
    {
        uart.begin(baud);
        usb.begin(baud);
    }

    int available() override { return input().available(); }
    int peek() override { return input().peek(); }
    int read() override { return input().read(); }
    size_t write(uint8_t byte) override { return write(&byte, 1); }

    size_t write(const uint8_t *bytes, size_t count) override
    {
        // USB that nobody reads fills up, and a write to it then waits.
        if (usbSpoke || usb.availableForWrite() >= (int)count) {
            usb.write(bytes, count);
        }
        return uart.write(bytes, count);
    }

    void flush() override { uart.flush(); }

private:
    Stream &input()
    {
        const bool onUsb = usb.available() > 0, onUart = uart.available() > 0;
        usbSpoke = onUsb == onUart ? usbSpoke : onUsb;
        return usbSpoke ? static_cast<Stream &>(usb) : uart;
    }

#if defined(ARDUINO_USB_CDC_ON_BOOT) && ARDUINO_USB_CDC_ON_BOOT
    HardwareSerial &uart = Serial0;
    HWCDC &usb = Serial;
#else
    HardwareSerial &uart = Serial;
    HWCDC usb;  // Only some versions of the core have one ready.
#endif
    bool usbSpoke = false;
};

inline BothSockets &serial()
{
    static BothSockets sockets;
    return sockets;
}

}  // namespace neurogen
#else
namespace neurogen {

inline auto serial() -> decltype((Serial)) { return Serial; }

}  // namespace neurogen
#endif

#endif
