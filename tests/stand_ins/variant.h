// Each board's pins. Only those of the board have names.
#pragma once

#if defined(CONFIG_IDF_TARGET_ESP32)
enum { A0 = 36, A3 = 39 };
inline bool is_analog(int pin) { return (pin >= 32 && pin <= 36) || pin == 39; }
inline bool is_gpio(int pin) { return pin < 6 || (pin > 11 && pin < 34); }  // Those with a pull-up.
#elif defined(CONFIG_IDF_TARGET_ESP32S3)
enum { A0 = 1 };
inline bool is_analog(int pin) { return pin >= 1 && pin <= 20; }
inline bool is_gpio(int pin) { return pin < 19 || pin == 21; }
#elif defined(CONFIG_IDF_TARGET_ESP32C3)
enum { A0 };
inline bool is_analog(int pin) { return pin <= 4; }
inline bool is_gpio(int pin) { return pin <= 10; }
#elif defined(ARDUINO_ARCH_ESP8266)
enum { A0 = 17 };
inline bool is_analog(int pin) { return pin == A0; }
inline bool is_gpio(int pin) { return pin < 6 || (pin > 11 && pin < 16); }
#elif defined(ARDUINO_ARCH_RP2040)
enum { A0 = 26, A1, A2, A3 };
inline bool is_analog(int pin) { return pin >= A0 && pin <= A2; }  // A3 measures the supply.
inline bool is_gpio(int pin) { return pin < 23; }
#elif defined(ARDUINO_ARCH_STM32)
enum { PB12 = 16, PA0 = 192, PA1, PA2, PA3, PA4, PA5, PA6, PA7, PB0, PB1, A0 = PA0, A1, A2, A3 };
inline bool is_analog(int pin) { return pin >= PA0 && pin <= PB1; }
inline bool is_gpio(int pin) { return pin == PB12 || is_analog(pin); }
#elif defined(__AVR_ATmega2560__)
enum { A0 = 54, A1, A2, A3, A4, A5, A6, A7, A8, A9, A10, A11, A12, A13, A14, A15 };
inline bool is_analog(int pin) { return pin >= A0 && pin <= A15; }
inline bool is_gpio(int pin) { return pin > 1 && pin <= A15; }
#else
enum { A0 = 14, A1, A2, A3, A4, A5, A6, A7 };
#if defined(ARDUINO_AVR_NANO) || defined(ARDUINO_ARCH_NRF52840)
inline bool is_analog(int pin) { return pin >= A0 && pin <= A7; }
#else
inline bool is_analog(int pin) { return pin >= A0 && pin <= A5; }
#endif
inline bool is_gpio(int pin) { return pin > 1 && pin <= A5; }
#endif
