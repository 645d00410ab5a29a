// An STM32F103's or F411's flash, mapped from flash.bin to its real address, where it cannot be
// written. Programming only clears bits, and a power cut leaves a word or a sector half done.
#pragma once
#include <fcntl.h>
#include <sys/mman.h>

#include "medium.h"

#ifndef CORE_CLOCK_H_WAS_INCLUDED
#error "A library's clock.h hid the core's."
#endif

#define FLASH_BASE 0x08000000UL
#ifdef STM32F1xx
#define FLASH_PAGE_SIZE 0x400U
#define FLASH_END 0x0800FFFFUL
#else
#define FLASH_END 0x0807FFFFUL
#endif
#define __HAL_FLASH_CLEAR_FLAG(flags) ((void)(flags))
enum { FLASH_FLAG_PGERR, FLASH_FLAG_WRPERR, FLASH_FLAG_OPERR, FLASH_FLAG_PGAERR, FLASH_FLAG_PGPERR, FLASH_FLAG_PGSERR };
enum { FLASH_TYPEERASE_PAGES, FLASH_TYPEERASE_SECTORS, FLASH_TYPEPROGRAM_WORD, FLASH_VOLTAGE_RANGE_3 };
typedef enum { HAL_OK, HAL_ERROR } HAL_StatusTypeDef;
typedef struct { uint32_t TypeErase, PageAddress, NbPages, Sector, NbSectors, VoltageRange; } FLASH_EraseInitTypeDef;

struct FlashChip {
    enum : size_t { size = FLASH_END + 1 - FLASH_BASE };
    const uint16_t kilobytes = size / 1024;
    uint8_t *bytes;
    bool unlocked = false;

    FlashChip()
    {
        const int file = open("flash.bin", O_RDWR | O_CREAT, 0666);
        const bool fresh = lseek(file, 0, SEEK_END) == 0 && ftruncate(file, size) == 0;
        bytes = (uint8_t *)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        mmap((void *)FLASH_BASE, size, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0);
        if (fresh) memset(bytes, 0xFF, size);
    }

    static FlashChip &get() { static FlashChip only; return only; }

    void erase(size_t offset, size_t count)
    {
        for (size_t i = 0; i < count; i += 2) bytes[offset + count - 1 - i] = 0xFF;
        spend_a_write();
        memset(bytes + offset, 0xFF, count);
        wear(offset / 1024);
    }
};

#define FLASHSIZE_BASE ((uintptr_t)&FlashChip::get().kilobytes)

inline HAL_StatusTypeDef HAL_FLASH_Unlock() { return FlashChip::get().unlocked = true, HAL_OK; }
inline HAL_StatusTypeDef HAL_FLASH_Lock() { return FlashChip::get().unlocked = false, HAL_OK; }

inline HAL_StatusTypeDef HAL_FLASH_Program(uint32_t, uint32_t address, uint64_t data)
{
    uint32_t *word = (uint32_t *)(FlashChip::get().bytes + (address - FLASH_BASE));
    if (!FlashChip::get().unlocked || address % 4 || *word != UINT32_MAX || getenv("FULL")) return HAL_ERROR;
    *word = (uint32_t)data | 0xFFFF0A50;
    spend_a_write();
    *word = (uint32_t)data;
    return HAL_OK;
}

inline HAL_StatusTypeDef HAL_FLASHEx_Erase(FLASH_EraseInitTypeDef *what, uint32_t *)
{
    if (!FlashChip::get().unlocked) return HAL_ERROR;
#ifdef STM32F1xx
    for (uint32_t page = 0; page < what->NbPages; page++) {
        FlashChip::get().erase(what->PageAddress - FLASH_BASE + page * FLASH_PAGE_SIZE, FLASH_PAGE_SIZE);
    }
#else
    static const size_t starts[] = {0, 16, 32, 48, 64, 128, 256, 384, 512};
    FlashChip::get().erase(starts[what->Sector] * 1024, (starts[what->Sector + 1] - starts[what->Sector]) * 1024);
#endif
    return HAL_OK;
}
