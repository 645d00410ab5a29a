// AVR and Uno R4: shares the EEPROM among learners, and with the sketch.
//
// Each copy of each learner has a region that ends in a tag. Regions are found by their tags, so
// they stay put when a firmware update adds, drops or reorders models. They are placed from the
// top down, since sketches use the low addresses.
#include <string.h>
#ifdef ARDUINO_ARCH_AVR
#include <avr/eeprom.h>
#else
#include <EEPROM.h>
#endif

#include "claims.hpp"

namespace neurogen {
namespace eeprom {

#ifdef ARDUINO_ARCH_AVR
constexpr size_t capacity = E2END + 1, grain = 1;
constexpr uint32_t life = 200000;  // Two copies take turns, in cells of 100,000 writes.

inline void get(size_t at, void *bytes, size_t count) { eeprom_read_block(bytes, (const void *)at, count); }

inline bool put(size_t at, const void *bytes, size_t count)
{
    eeprom_update_block(bytes, (void *)at, count);
    return true;
}
#else
// The R4's EEPROM is flash, and any write erases a whole block. So no two regions share one, and
// this writes a block at a time where EEPROM.write() would erase it for every byte.
constexpr size_t capacity = 8192, grain = 1024;
constexpr uint32_t life = 100000;  // A save erases its copy's first block twice, of 100,000 times.

inline void get(size_t at, void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((uint8_t *)bytes)[i] = EEPROM.read((int)(at + i));
    }
}

inline bool put(size_t at, const void *bytes, size_t count)
{
    veeprom &flash = veeprom::getInstance();
    for (size_t i = 0; i < count;) {
        uint32_t left;
        if (flash.read_block((uint32_t)(at + i), left) != ReadStatus::ALLOCATED) {
            return false;
        }
        for (; left > 0 && i < count; left--, i++) {
            flash.write_byte(((const uint8_t *)bytes)[i], (uint32_t)(at + i));
        }
        if (!flash.write()) {
            return false;
        }
    }
    return true;
}
#endif

struct Tag {
    uint32_t model;
    uint16_t copy;  // Twice the learner's number, plus 0 or 1.
    uint16_t bytes;
    uint32_t check;

    uint32_t sum() const { return model + ((uint32_t)copy << 16 | bytes) + 0x4E474545; }
};

constexpr uint32_t span(uint32_t bytes) { return (uint32_t)((bytes + sizeof(Tag) + grain - 1) / grain * grain); }

// How many of the lowest bytes belong to the sketch.
inline size_t &kept()
{
    static size_t bytes;
    return bytes;
}

// Visits each region from the top down, and each grain between them.
struct Walk {
    size_t top = capacity, bottom = capacity;
    bool tagged;
    Tag tag;

    bool step()
    {
        top = bottom;
        if (top < grain || top - grain < kept()) {
            return false;
        }
        tagged = top >= sizeof tag;
        if (tagged) {
            get(top - sizeof tag, &tag, sizeof tag);
            tagged = tag.check == tag.sum() && span(tag.bytes) <= top - kept();
        }
        bottom = top - (tagged ? (size_t)span(tag.bytes) : grain);
        return true;
    }
};

// Counts the regions of this size that there is room for, and finds the top of the first.
inline size_t room(size_t size, size_t &place)
{
    size_t count = 0, top = capacity;
    for (Walk walk; walk.step();) {
        if (!walk.tagged && top - walk.bottom < size) {
            continue;
        }
        if (!walk.tagged && count++ == 0) {
            place = top;
        }
        top = walk.bottom;
    }
    return count;
}

inline void free_unclaimed()
{
    for (Walk walk; walk.step();) {
        if (walk.tagged && !Claim::covers(walk.tag.model, walk.tag.bytes)) {
            const uint8_t spoilt = (uint8_t)~(walk.tag.check >> 24);
            put(walk.top - 1, &spoilt, 1);
        }
    }
}

struct Store {
    Tag tag;  // That of the first copy.
    size_t tops[2];  // 0 for a copy that has no region yet.

    void find()
    {
        tops[0] = tops[1] = 0;
        for (Walk walk; walk.step();) {
            const Tag &found = walk.tag;
            if (walk.tagged && found.model == tag.model && found.bytes == tag.bytes && found.copy / 2 == tag.copy / 2) {
                tops[found.copy % 2] = walk.top;
            }
        }
    }

    // Places both copies or neither: with one alone, the second save would have nowhere to go.
    bool place()
    {
        const size_t size = (size_t)span(tag.bytes);
        for (uint8_t copy = 0; copy < 2; copy++) {
            const size_t needed = !tops[0] + !tops[1];
            if (tops[copy]) {
                continue;
            }
            size_t top = 0;
            if (room(size, top) < needed) {
                free_unclaimed();
            }
            Tag own = tag;
            own.copy = (uint16_t)(own.copy + copy);
            own.check = own.sum();
            // A copy from before this space was freed may still lie here, and must not come back.
            const uint8_t blank[] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
            if (room(size, top) < needed || !put(top - sizeof own - own.bytes, blank, sizeof blank) ||
                !put(top - sizeof own, &own, sizeof own)) {
                return false;
            }
            tops[copy] = top;
        }
        return true;
    }

    size_t address(uint32_t offset) const
    {
        const bool second = offset >= tag.bytes;
        return tops[second] ? tops[second] - sizeof tag - (second ? 2u : 1u) * tag.bytes + (size_t)offset : capacity;
    }
};

}  // namespace eeprom
}  // namespace neurogen

#define NEUROGEN_STORE_FITS(copy_bytes) (2 * neurogen::eeprom::span(copy_bytes) <= neurogen::eeprom::capacity)
#define NEUROGEN_STORE_LIFE(copy_bytes) neurogen::eeprom::life
#define NEUROGEN_EEPROM

typedef neurogen::eeprom::Store neurogen_store_t;

inline bool neurogen_store_open(neurogen_store_t *store, uint32_t model, uint8_t number, size_t copy_bytes)
{
    store->tag = {model, (uint16_t)(2 * number), (uint16_t)copy_bytes, 0};
    store->find();
    return true;
}

inline bool neurogen_store_read(void *context, uint32_t offset, void *bytes, size_t count)
{
    const size_t at = static_cast<neurogen_store_t *>(context)->address(offset);
    if (at < neurogen::eeprom::capacity) {
        neurogen::eeprom::get(at, bytes, count);
    } else {
        memset(bytes, 0xFF, count);
    }
    return true;
}

inline bool neurogen_store_write(void *context, uint32_t offset, const void *bytes, size_t count)
{
    neurogen_store_t *store = static_cast<neurogen_store_t *>(context);
    return store->place() && neurogen::eeprom::put(store->address(offset), bytes, count);
}

inline bool neurogen_store_close(neurogen_store_t *) { return true; }
