// An ESP8266's flash, where a plain read is a fault. Here a plain read gives nonsense: the tables
// are moved aside at start-up, and only these macros know where.
#pragma once
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define PROGMEM __attribute__((section("flash")))
extern char __start_flash[] __attribute__((weak)), __stop_flash[] __attribute__((weak));
__attribute__((weak)) char moved_flash[1 << 16];
__attribute__((weak)) int flash_is_moved;

__attribute__((constructor)) static void move_flash(void)
{
    const size_t size = (size_t)(__stop_flash - __start_flash), before = (uintptr_t)__start_flash % 4096;
    if (size && !flash_is_moved++) {
        memcpy(moved_flash, __start_flash, size);
        mprotect(__start_flash - before, size + before, PROT_READ | PROT_WRITE);
        memset(__start_flash, 0xA5, size);
    }
}

#define memcpy_P(to, from, size) memcpy(to, moved_flash + ((const char *)(from) - __start_flash), size)
#define READ_AS(type, at) __extension__({ type value_; memcpy_P(&value_, at, sizeof value_); value_; })
#define pgm_read_byte(at) READ_AS(uint8_t, at)
#define pgm_read_word(at) READ_AS(uint16_t, at)
#define pgm_read_dword(at) READ_AS(uint32_t, at)
#define pgm_read_float(at) READ_AS(float, at)
