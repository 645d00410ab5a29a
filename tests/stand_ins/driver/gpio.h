// ESP-IDF's pins.
#pragma once
#include <Arduino.h>

typedef int esp_err_t;
#define ESP_OK 0
#define ESP_ERR_INVALID_ARG 0x102
#define ESP_ERR_INVALID_STATE 0x103
#define ESP_ERR_TIMEOUT 0x107
typedef enum { GPIO_NUM_NC = -1, GPIO_NUM_MAX = 49 } gpio_num_t;

inline int &pulled_down() { static int pin = -1; return pin; }
inline esp_err_t gpio_pulldown_en(gpio_num_t pin) { return is_gpio(pulled_down() = pin) ? ESP_OK : ESP_ERR_INVALID_ARG; }
