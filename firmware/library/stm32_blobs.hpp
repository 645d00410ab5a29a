// STM32F1 and F4: a log of values in two banks of flash, near the top. The core's EEPROM library
// erases its only page at each write, so it is not used, and its page is left to the sketch.
//
// A save appends a record, which counts once its last word is written. When the bank is full, the
// newest record of each key goes to the other bank, which takes over once its header is written.
#include <Arduino.h>
#include <string.h>

#include "claims.hpp"

namespace neurogen {
namespace stm32 {

#ifdef STM32F1xx
constexpr uint32_t bankBytes = 4096, eepromBytes = FLASH_PAGE_SIZE, maxFlashBytes = 512 * 1024;
constexpr bool hasBanks = true;
constexpr uint32_t errorFlags = FLASH_FLAG_PGERR | FLASH_FLAG_WRPERR;
#else
// The first 128 KB are five small sectors, which the firmware starts in. All others are 128 KB.
constexpr uint32_t bankBytes = 128 * 1024, eepromBytes = bankBytes, maxFlashBytes = 1024 * 1024;
constexpr bool hasBanks = FLASH_END - FLASH_BASE + 1 >= 4 * bankBytes;
constexpr uint32_t errorFlags = FLASH_FLAG_OPERR | FLASH_FLAG_WRPERR | FLASH_FLAG_PGAERR | FLASH_FLAG_PGPERR | FLASH_FLAG_PGSERR;
#endif

constexpr uint32_t erased = UINT32_MAX, eraseCycles = 10000, maxValueBytes = 32 * 1024, keyLength = 10;

// From the core's linker script. The firmware ends with the first values of its variables.
extern const char dataImage[] __asm__("_sidata"), dataStart[] __asm__("_sdata"), dataEnd[] __asm__("_edata");

inline uint32_t wordAt(uintptr_t address) { return *reinterpret_cast<const volatile uint32_t *>(address); }

inline bool eraseBank(uint32_t address)
{
    FLASH_EraseInitTypeDef what = {};
    uint32_t failed;
#ifdef STM32F1xx
    what.TypeErase = FLASH_TYPEERASE_PAGES;
    what.PageAddress = address;
    what.NbPages = bankBytes / FLASH_PAGE_SIZE;
#else
    what.TypeErase = FLASH_TYPEERASE_SECTORS;
    what.Sector = 4 + (uint32_t)(address - FLASH_BASE) / bankBytes;
    what.NbSectors = 1;
    what.VoltageRange = FLASH_VOLTAGE_RANGE_3;
#endif
    return HAL_FLASHEx_Erase(&what, &failed) == HAL_OK;
}

// Programs erased flash, and reads it back.
inline bool program(uintptr_t address, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count; done += 4) {
        uint32_t word = erased;
        memcpy(&word, static_cast<const char *>(bytes) + done, count - done < 4 ? count - done : 4);
        if (HAL_FLASH_Program(FLASH_TYPEPROGRAM_WORD, (uint32_t)(address + done), word) != HAL_OK || wordAt(address + done) != word) {
            return false;
        }
    }
    return true;
}

// Followed by the value, padded to whole words, and a word of zeros. An empty value is a removal.
struct Record {
    uint16_t size, notSize;
    char key[12];

    static constexpr uint32_t span(size_t bytes) { return (uint32_t)(sizeof(Record) + (bytes + 3) / 4 * 4 + 4); }
    uintptr_t address() const { return reinterpret_cast<uintptr_t>(this); }
    const Record *next() const { return reinterpret_cast<const Record *>(address() + span(size)); }
    bool complete() const { return wordAt(next()->address() - 4) == 0; }
    bool isOf(const char *name) const { return complete() && strncmp(key, name, sizeof key) == 0; }
};

// Starts with its generation and the complement of that.
struct Bank {
    enum : uint32_t { headerBytes = 8, capacity = bankBytes - headerBytes };
    uintptr_t start;

    uintptr_t end() const { return start + bankBytes; }
    uint32_t generation() const { return wordAt(start) == ~wordAt(start + 4) ? wordAt(start) : 0; }
    const Record *first() const { return reinterpret_cast<const Record *>(start + headerBytes); }

    // False from erased flash on, and from a record whose size was cut short.
    bool has(const Record *record) const
    {
        return record->address() < end() && (record->size ^ record->notSize) == UINT16_MAX && record->next()->address() <= end();
    }

    bool isNewest(const Record *record) const
    {
        const Record *later = record->next();
        while (has(later) && !later->isOf(record->key)) {
            later = later->next();
        }
        return record->complete() && !has(later);
    }

    const Record *find(const char *key) const
    {
        const Record *found = nullptr;
        for (const Record *record = first(); generation() && has(record); record = record->next()) {
            found = record->isOf(key) ? record : found;
        }
        return found;
    }

    bool append(const char *key, const void *bytes, size_t size) const
    {
        const Record *tail = first();
        while (has(tail)) {
            tail = tail->next();
        }
        const uintptr_t at = tail->address(), after = at + Record::span(size);
        for (uintptr_t word = at; word < after; word += 4) {
            if (word >= end() || wordAt(word) != erased) {
                return false;
            }
        }
        Record header = {(uint16_t)size, (uint16_t)~size, {}};
        memcpy(header.key, key, keyLength);
        const uint32_t zeros = 0;
        return program(at, &header, sizeof header) && program(at + sizeof header, bytes, size) && program(after - 4, &zeros, 4);
    }
};

struct Log {
    Bank active, spare;

    Log()
    {
        const uint32_t flashBytes = *reinterpret_cast<const volatile uint16_t *>(FLASHSIZE_BASE) * UINT32_C(1024);
        const uintptr_t top = FLASH_BASE + (flashBytes < maxFlashBytes ? flashBytes : maxFlashBytes) - eepromBytes;
        const Bank lower = {top - 2 * bankBytes}, upper = {top - bankBytes};
        const uintptr_t firmwareEnd = (uintptr_t)dataImage + ((uintptr_t)dataEnd - (uintptr_t)dataStart);
        clearOfFirmware = firmwareEnd <= lower.start;
        const bool upperIsNewer = clearOfFirmware && upper.generation() > lower.generation();
        active = upperIsNewer ? upper : lower;
        spare = upperIsNewer ? lower : upper;
    }

    bool put(const char *key, const void *bytes, size_t size) const
    {
        HAL_FLASH_Unlock();
        __HAL_FLASH_CLEAR_FLAG(errorFlags);  // Any that earlier writes left.
        const bool done = (active.generation() && active.append(key, bytes, size)) || compact(key, bytes, size);
        HAL_FLASH_Lock();
        return done;
    }

    bool clearOfFirmware;

private:
    template <class Visit>
    void forEachOtherValue(const char *key, bool claimedOnly, Visit visit) const
    {
        for (const Record *record = active.first(); active.generation() && active.has(record); record = record->next()) {
            if (record->size > 0 && !record->isOf(key) && active.isNewest(record) &&
                (!claimedOnly || Claim::coversKey(record->key, record->size))) {
                visit(record);
            }
        }
    }

    bool fits(const char *key, size_t size, bool claimedOnly) const
    {
        uint32_t needed = Record::span(size);
        forEachOtherValue(key, claimedOnly, [&](const Record *record) { needed += Record::span(record->size); });
        return needed <= Bank::capacity;
    }

    bool compact(const char *key, const void *bytes, size_t size) const
    {
        const bool evict = !fits(key, size, false);
        bool good = fits(key, size, evict) && eraseBank((uint32_t)spare.start);
        forEachOtherValue(key, evict, [&](const Record *record) { good = good && spare.append(record->key, record + 1, record->size); });
        const uint32_t generation = active.generation() + 1, header[] = {generation, ~generation};
        return good && spare.append(key, bytes, size) && program(spare.start, header, sizeof header);
    }
};

constexpr bool canHold(size_t bytes) { return hasBanks && bytes <= maxValueBytes && Record::span(bytes) <= Bank::capacity; }

}  // namespace stm32
}  // namespace neurogen

#define NEUROGEN_STORE_FITS(copy_bytes) neurogen::stm32::canHold(copy_bytes)
#define NEUROGEN_STORE_LIFE(copy_bytes) NEUROGEN_LOG_LIFE(neurogen::stm32::eraseCycles, neurogen::stm32::Bank::capacity, neurogen::stm32::Record::span(copy_bytes))

static inline bool neurogen_blob_size(const char *key, size_t *size)
{
    const neurogen::stm32::Log values;
    const neurogen::stm32::Record *record = values.clearOfFirmware ? values.active.find(key) : nullptr;
    *size = record ? record->size : 0;
    return values.clearOfFirmware;
}

static inline bool neurogen_blob_get(const char *key, void *bytes, size_t size)
{
    const neurogen::stm32::Record *record = neurogen::stm32::Log().active.find(key);
    return record && memcpy(bytes, record + 1, size);
}

static inline bool neurogen_blob_put(const char *key, const void *bytes, size_t size) { return neurogen::stm32::Log().put(key, bytes, size); }
static inline bool neurogen_blob_remove(const char *key) { return neurogen_blob_put(key, "", 0); }

#include "blob_store.h"
