/* Picks the board's own storage, if it has any that is safe against a power cut.
 * Each kind defines NEUROGEN_STORE_FITS, neurogen_store_t and the functions that
 * open, read, write and close one learner's share of it. */
#ifndef NEUROGEN_STORE_H
#define NEUROGEN_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(ESP_PLATFORM)
#include "nvs_blobs.h"
#elif defined(__cplusplus) && defined(ARDUINO_ARCH_ESP8266)
#include "littlefs_blobs.hpp"
#elif defined(__cplusplus) && defined(ARDUINO_ARCH_MBED)
#include "kvstore_blobs.hpp"
#elif defined(__cplusplus) && (defined(ARDUINO_ARCH_AVR) || defined(ARDUINO_UNOR4_MINIMA) || defined(ARDUINO_UNOR4_WIFI))
#include "eeprom_store.hpp"
#endif

#endif
