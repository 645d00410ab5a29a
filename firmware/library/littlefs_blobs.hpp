// ESP8266: a file per learner. Its EEPROM library erases its one sector at every commit, so a
// power cut there would lose everything.
#include <Arduino.h>
#include <LittleFS.h>

// The file system's size is the user's choice. It spreads writes over sectors of 100,000 erases.
#define NEUROGEN_STORE_FITS(copy_bytes) 1
#define NEUROGEN_STORE_LIFE(copy_bytes) UINT32_C(200000)

// LittleFS.begin() formats whatever it cannot mount. Let it do that only to erased flash.
static inline bool neurogen_mount()
{
    uint32_t word = UINT32_MAX;
    for (uint32_t at = 0; at < 2 * FS_PHYS_BLOCK && word == UINT32_MAX; at += sizeof word) {
        if (!ESP.flashRead(FS_PHYS_ADDR + at, &word, sizeof word)) {
            return false;
        }
    }
    // This is refused if the file system is mounted already.
    if (!LittleFS.setConfig(LittleFSConfig(word == UINT32_MAX))) {
        return true;
    }
    return LittleFS.begin();
}

static inline String neurogen_path(const char *key) { return String("/neurogen_") + key; }

static inline bool neurogen_blob_size(const char *key, size_t *size)
{
    *size = 0;
    if (!neurogen_mount()) {
        return false;
    }
    if (LittleFS.exists(neurogen_path(key))) {
        *size = LittleFS.open(neurogen_path(key), "r").size();
        return *size > 0;
    }
    return true;
}

static inline bool neurogen_blob_get(const char *key, void *bytes, size_t size)
{
    return (size_t)LittleFS.open(neurogen_path(key), "r").read((uint8_t *)bytes, size) == size;
}

static inline bool neurogen_blob_put(const char *key, const void *bytes, size_t size)
{
    const String draft = neurogen_path("draft");
    LittleFS.open(draft, "w").write((const uint8_t *)bytes, size);
    // The size on flash covers a failure to close too.
    const bool whole = LittleFS.open(draft, "r").size() == size;
    return whole && LittleFS.rename(draft, neurogen_path(key));
}

static inline bool neurogen_blob_remove(const char *key) { return LittleFS.remove(neurogen_path(key)); }

#include "blob_store.h"
