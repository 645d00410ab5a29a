// On Adafruit's nRF52 core, Serial links only if the sketch includes this.
#pragma once
#include <Arduino.h>

__attribute__((weak)) HardwareSerial Serial;
