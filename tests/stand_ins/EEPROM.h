// An Uno R4's EEPROM: flash that is erased, and then programmed, a kilobyte at a time.
#ifndef ARDUINO_ARCH_RENESAS_UNO
#error "Of the boards that use stand-ins, only the R4 has a safe EEPROM.h."
#endif
#include "medium.h"

enum class ReadStatus { UNABLE_TO_ALLOC, ALLOCATED, ALREADY_ALLOCATED };

class veeprom {
public:
    static veeprom &getInstance() { static veeprom only; return only; }

    ReadStatus read_block(uint32_t index, uint32_t &bytes_to_end_of_block)
    {
        if (block) return ReadStatus::ALREADY_ALLOCATED;
        block = cells(8192) + index / 1024 * 1024;
        bytes_to_end_of_block = 1024 - index % 1024;
        memcpy(page, block, 1024);
        return ReadStatus::ALLOCATED;
    }

    void write_byte(uint8_t v, uint32_t index) { page[index % 1024] = v; }

    bool write()
    {
        memset(block, 0xFF, 1024);
        wear((size_t)(block - cells(8192)));
        keep_cells(8192);
        memcpy(block, page, 1024);
        keep_cells(8192);
        block = nullptr;
        return true;
    }

private:
    uint8_t *block = nullptr, page[1024];
};

static struct EEPROMClass {
    uint8_t read(int idx) { return cells(8192)[idx]; }
} EEPROM;
