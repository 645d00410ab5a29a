// Mbed boards, which have no EEPROM.h: a value per learner, in the core's default KVStore.
//
// That is a log in one flash sector. Rewriting a value needs room for the old one beside the new,
// and even removing one appends a record. So no value is let in that would leave too little room
// to rewrite the largest.
#include <Arduino.h>
#include <kvstore_global_api.h>
#include <mbed_error.h>
#include <stdlib.h>
#include <string.h>

#include "claims.hpp"

namespace neurogen {
namespace kv {

#if defined(ARDUINO_ARCH_NRF52840)
constexpr size_t page = 4, sector = 4096, eraseCycles = 10000;
#elif defined(TARGET_STM32H7)
constexpr size_t page = 32, sector = 128 * 1024, eraseCycles = 10000;
#else  // The RP2040.
constexpr size_t page = 256, sector = 4096, eraseCycles = 100000;
#endif

constexpr char folder[] = "/kv/", prefix[] = "/kv/neurogen_";
constexpr size_t folderLength = sizeof folder - 1, prefixLength = sizeof prefix - 1, nameLength = prefixLength + 10;

constexpr size_t padded(size_t bytes) { return (bytes + page - 1) / page * page; }

// A header, then the key and the value. Each of the two is padded to whole pages.
constexpr size_t record(size_t bytes, size_t length = nameLength) { return padded(24) + padded(length - folderLength + bytes); }

// What is left after the store's reserved bytes and its master record.
constexpr size_t capacity = sector - padded(72) - padded(24) - padded(12);

struct Name {
    explicit Name(const char *key) { strcat(strcpy(text, prefix), key); }
    char text[nameLength + 1];
};

struct Entry {
    char name[KV_MAX_KEY_LENGTH];
    kv_info_t info;

    bool ours() const { return strncmp(name, prefix, prefixLength) == 0 && strlen(name) == nameLength; }
    bool claimed() const { return ours() && Claim::coversKey(name + prefixLength, info.size); }
};

// Stops, and returns false, if the store cannot be read or `visit` returns false.
template <class Visit>
bool forEachEntry(Visit visit)
{
    kv_iterator_t iterator;
    if (kv_iterator_open(&iterator, folder) != MBED_SUCCESS) {
        return false;
    }
    bool good = true;
    for (Entry entry; good && kv_iterator_next(iterator, entry.name, sizeof entry.name) == MBED_SUCCESS;) {
        good = kv_get_info(entry.name, &entry.info) == MBED_SUCCESS && visit(entry);
    }
    kv_iterator_close(iterator);
    return good;
}

struct Survey {
    size_t used = 0, largestClaimed = 0;
    char unclaimed[nameLength + 1] = "";  // One of our values that no model in this firmware has.

    Survey()
    {
        forEachEntry([this](const Entry &entry) {
            const size_t size = record(entry.info.size, strlen(entry.name));
            used += size;
            if (entry.claimed()) {
                largestClaimed = size > largestClaimed ? size : largestClaimed;
            } else if (entry.ours()) {
                strcpy(unclaimed, entry.name);
            }
            return true;
        });
    }
};

// The way out of a store that other firmware left too full even to remove from: erase it, and put
// back what is claimed. A power cut in between would lose that, so a sketch's own keys forbid it.
inline bool rebuildWithout(const char *dropped)
{
    struct Copy {
        Copy *next;
        size_t size;
        char name[nameLength + 1];
    } *copies = nullptr;
    const bool erased = forEachEntry([&](const Entry &entry) {
        if (!entry.claimed() || strcmp(entry.name, dropped) == 0) {
            return entry.ours();
        }
        Copy *copy = static_cast<Copy *>(malloc(sizeof(Copy) + entry.info.size));
        if (!copy) {
            return false;
        }
        copy->next = copies;
        copies = copy;
        return kv_get(strcpy(copy->name, entry.name), copy + 1, entry.info.size, &copy->size) == MBED_SUCCESS;
    }) && kv_reset(folder) == MBED_SUCCESS;

    bool restored = erased;
    while (Copy *copy = copies) {
        restored &= erased && kv_set(copy->name, copy + 1, copy->size, 0) == MBED_SUCCESS;
        copies = copy->next;
        free(copy);
    }
    return restored;
}

inline bool removeEntry(const char *name)
{
    return Survey().used + record(0) <= capacity ? kv_remove(name) == MBED_SUCCESS : rebuildWithout(name);
}

inline bool makeRoom(const char *name, size_t size)
{
    for (;;) {
        const Survey survey;
        kv_info_t old;
        const bool rewrite = kv_get_info(name, &old) == MBED_SUCCESS && old.size == size;
        const size_t largest = record(size) > survey.largestClaimed ? record(size) : survey.largestClaimed;
        if (survey.used + record(size) + (rewrite ? 0 : largest) <= capacity) {
            return true;
        }
        if (!*survey.unclaimed || !removeEntry(survey.unclaimed)) {
            return false;
        }
    }
}

}  // namespace kv
}  // namespace neurogen

#define NEUROGEN_STORE_FITS(copy_bytes) (2 * neurogen::kv::record(copy_bytes) <= neurogen::kv::capacity && (copy_bytes) <= UINT16_MAX)
#define NEUROGEN_STORE_LIFE(copy_bytes) NEUROGEN_LOG_LIFE(neurogen::kv::eraseCycles, neurogen::kv::capacity, neurogen::kv::record(copy_bytes))

static inline bool neurogen_blob_size(const char *key, size_t *size)
{
    kv_info_t info;
    const int error = kv_get_info(neurogen::kv::Name(key).text, &info);
    *size = error == MBED_SUCCESS ? info.size : 0;
    return error == MBED_SUCCESS || error == MBED_ERROR_ITEM_NOT_FOUND;
}

static inline bool neurogen_blob_get(const char *key, void *bytes, size_t size)
{
    size_t got;
    return kv_get(neurogen::kv::Name(key).text, bytes, size, &got) == MBED_SUCCESS && got == size;
}

static inline bool neurogen_blob_put(const char *key, const void *bytes, size_t size)
{
    const neurogen::kv::Name name(key);
    return neurogen::kv::makeRoom(name.text, size) && kv_set(name.text, bytes, size, 0) == MBED_SUCCESS;
}

static inline bool neurogen_blob_remove(const char *key) { return neurogen::kv::removeEntry(neurogen::kv::Name(key).text); }

#include "blob_store.h"
