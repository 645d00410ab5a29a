// Mbed boards, which have no EEPROM.h: a value per learner, in the core's default KVStore.
#include <Arduino.h>
#include <kvstore_global_api.h>
#include <mbed_error.h>

static inline String neurogen_kv_name(const char *key) { return String("/kv/neurogen_") + key; }

static inline bool neurogen_blob_size(const char *key, size_t *size)
{
    kv_info_t info;
    const int error = kv_get_info(neurogen_kv_name(key).c_str(), &info);
    *size = error == MBED_SUCCESS ? info.size : 0;
    return error == MBED_SUCCESS || error == MBED_ERROR_ITEM_NOT_FOUND;
}

static inline bool neurogen_blob_get(const char *key, void *bytes, size_t size)
{
    size_t got;
    return kv_get(neurogen_kv_name(key).c_str(), bytes, size, &got) == MBED_SUCCESS && got == size;
}

static inline bool neurogen_blob_put(const char *key, const void *bytes, size_t size)
{
    return kv_set(neurogen_kv_name(key).c_str(), bytes, size, 0) == MBED_SUCCESS;
}

#include "blob_store.h"
