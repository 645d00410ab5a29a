// The ESP8266's LittleFS. With the file "spiffs" present, its flash holds another file system.
// Its wear is counted as if it spread none: an erase of one sector for each file that is replaced.
#include <Arduino.h>

#include "medium.h"

#define FS_PHYS_ADDR ((uint32_t)0x200000)
#define FS_PHYS_BLOCK ((uint32_t)8192)

struct File {
    String name;
    size_t size() const { return (size_t)read_file(name.c_str(), nullptr, 0); }
    int read(uint8_t *buf, size_t size) { return (int)read_file(name.c_str(), buf, size); }
    size_t write(const uint8_t *buf, size_t size)
    {
        size = getenv("FULL") ? size / 2 : size;
        write_file(name.c_str(), buf, size);
        return size;
    }
};

struct LittleFSConfig {
    LittleFSConfig(bool autoFormat = true) : formats(autoFormat) {}
    bool formats;
};

static struct FS {
    LittleFSConfig config;
    bool mounted = false;
    bool exists(const String &path) { return access(path.c_str() + 1, F_OK) == 0; }
    bool setConfig(const LittleFSConfig &cfg) { return !mounted && (config = cfg, true); }
    bool begin() { return mounted = !exists("/spiffs") || (config.formats && ::remove("spiffs") == 0); }
    bool rename(const String &from, const String &to) { return spend_a_write(), wear(0), ::rename(from.c_str() + 1, to.c_str() + 1) == 0; }
    bool remove(const String &path) { return remove_file(path.c_str() + 1); }
    File open(const String &path, const char *mode)
    {
        if (*mode == 'w') write_file(path.c_str() + 1, "", 0);
        return {path.substr(1)};
    }
} LittleFS;

static struct EspClass {
    bool flashRead(uint32_t, uint32_t *data, size_t) { return *data = LittleFS.mounted || LittleFS.exists("/spiffs") ? 0 : UINT32_MAX, true; }
} ESP;
