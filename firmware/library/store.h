/* Picks the board's own storage, if it has any that is safe against a power cut. Each kind defines:
 *   NEUROGEN_STORE_FITS(copy_bytes)  whether a learner of that size can be saved, and saved again
 *   NEUROGEN_STORE_LIFE(copy_bytes)  at least how many saves the most worn cell is rated for
 *   neurogen_store_t, and the functions that open, read, write and close one learner's share.
 * The guard has a version, so that libraries which differ here cannot be compiled together. */
#ifndef NEUROGEN_STORE_2_H
#define NEUROGEN_STORE_2_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(ESP_PLATFORM)
#include "nvs_blobs.h"
#elif !defined(__cplusplus)
/* The others are built on Arduino's C++. */
#elif defined(ARDUINO_ARCH_ESP8266)
#include "littlefs_blobs.hpp"
#elif defined(ARDUINO_ARCH_MBED)
#include "kvstore_blobs.hpp"
#elif defined(ARDUINO_ARCH_STM32) && (defined(STM32F1xx) || defined(STM32F4xx))
#include "stm32_blobs.hpp"
#elif defined(ARDUINO_ARCH_AVR) || defined(ARDUINO_UNOR4_MINIMA) || defined(ARDUINO_UNOR4_WIFI) || defined(ARDUINO_NANOR4)
#include "eeprom_store.hpp"
#endif

#ifndef NEUROGEN_STORE_FITS /* It has none. Give the model's learner_save() your own. */
#define NEUROGEN_STORE_FITS(copy_bytes) 0
#define NEUROGEN_STORE_LIFE(copy_bytes) UINT32_MAX
typedef char neurogen_store_t;
#define neurogen_store_open(store, model, number, copy_bytes) ((void)(number), false)
#define neurogen_store_read NULL
#define neurogen_store_write NULL
#define neurogen_store_close(store) false
#endif

#endif
