// Mbed's KVStore, with TDBStore's use of space: a log in one of two sectors, whose headers and values
// are padded to pages. A removal is a record too. A name is "/kv/" and then a key, which is a file.
#pragma once
#include <dirent.h>

#include <map>
#include <string>

#include "mbed_error.h"
#include "medium.h"

#define KV_MAX_KEY_LENGTH 128
typedef struct { size_t size; uint32_t flags; } kv_info_t;
typedef std::map<std::string, size_t> *kv_iterator_t;

struct TdbStore {
#ifdef ARDUINO_ARCH_NRF52840
    enum : size_t { page = 4, first = 108 };
#else
    enum : size_t { page = 256, first = 768 };
#endif
    std::map<std::string, size_t> sizes;
    size_t free_offset = 4096, sector = 0;

    TdbStore()
    {
        DIR *folder = opendir(".");
        while (dirent *file = readdir(folder)) {
            if (!strchr(file->d_name, '.')) sizes[file->d_name] = (size_t)read_file(file->d_name, nullptr, 0);
        }
        closedir(folder);
    }

    static TdbStore &get() { static TdbStore only; return only; }
    static size_t record(const std::string &key, size_t size) { return (24 + page - 1) / page * page + (key.size() + size + page - 1) / page * page; }

    bool append(const char *key, size_t size)
    {
        if (free_offset + record(key, size) > 4096) {
            wear(sector ^= 1);
            free_offset = first;
            for (const auto &value : sizes) free_offset += record(value.first, value.second);
        }
        return free_offset + record(key, size) <= 4096 && !getenv("FULL") && (free_offset += record(key, size));
    }
};

inline int kv_get(const char *full_name_key, void *buffer, size_t buffer_size, size_t *actual_size)
{
    const long size = read_file(full_name_key + 4, buffer, buffer_size);
    *actual_size = (size_t)size;
    return size < 0 ? MBED_ERROR_ITEM_NOT_FOUND : MBED_SUCCESS;
}

inline int kv_get_info(const char *full_name_key, kv_info_t *info)
{
    const auto found = TdbStore::get().sizes.find(full_name_key + 4);
    return found == TdbStore::get().sizes.end() ? MBED_ERROR_ITEM_NOT_FOUND : (info->size = found->second, MBED_SUCCESS);
}

inline int kv_set(const char *full_name_key, const void *buffer, size_t size, uint32_t)
{
    if (!TdbStore::get().append(full_name_key + 4, size)) return MBED_ERROR_MEDIA_FULL;
    write_file(full_name_key + 4, buffer, size);
    TdbStore::get().sizes[full_name_key + 4] = size;
    return MBED_SUCCESS;
}

inline int kv_remove(const char *full_name_key)
{
    if (!TdbStore::get().append(full_name_key + 4, 0)) return MBED_ERROR_MEDIA_FULL;
    TdbStore::get().sizes.erase(full_name_key + 4);
    return remove_file(full_name_key + 4) ? MBED_SUCCESS : MBED_ERROR_ITEM_NOT_FOUND;
}

inline int kv_reset(const char *)
{
    for (const auto &value : TdbStore::get().sizes) remove_file(value.first.c_str());
    TdbStore::get() = TdbStore();
    return MBED_SUCCESS;
}

inline int kv_iterator_open(kv_iterator_t *it, const char *) { return *it = new std::map<std::string, size_t>(TdbStore::get().sizes), MBED_SUCCESS; }
inline int kv_iterator_close(kv_iterator_t it) { return delete it, MBED_SUCCESS; }

inline int kv_iterator_next(kv_iterator_t it, char *key, size_t key_size)
{
    if (it->empty()) return MBED_ERROR_ITEM_NOT_FOUND;
    snprintf(key, key_size, "/kv/%s", it->begin()->first.c_str());
    it->erase(it->begin());
    return MBED_SUCCESS;
}
