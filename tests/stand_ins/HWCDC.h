// The USB socket of an ESP32-S3 or C3, which is not Serial.
#pragma once
#include <Arduino.h>

struct HWCDC : Socket {
    HWCDC() : Socket("usb") {}
};
