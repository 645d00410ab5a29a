// Mbed's KVStore. A name is "/kv/" and then a key.
#include "mbed_error.h"
#include "medium.h"

typedef struct { size_t size; uint32_t flags; } kv_info_t;

inline int kv_get(const char *full_name_key, void *buffer, size_t buffer_size, size_t *actual_size)
{
    const long size = read_file(full_name_key + 4, buffer, buffer_size);
    *actual_size = (size_t)size;
    return size < 0 ? MBED_ERROR_ITEM_NOT_FOUND : MBED_SUCCESS;
}

inline int kv_get_info(const char *full_name_key, kv_info_t *info) { return kv_get(full_name_key, nullptr, 0, &info->size); }

inline int kv_set(const char *full_name_key, const void *buffer, size_t size, uint32_t)
{
    if (getenv("FULL")) return -1;
    write_file(full_name_key + 4, buffer, size);
    return MBED_SUCCESS;
}
