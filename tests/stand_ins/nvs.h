// ESP-IDF's NVS, with its limit on the length of names.
// Its wear is counted as if it spread none: an erase of one sector for each blob that is written.
#pragma once
#include "medium.h"

typedef int esp_err_t;
typedef uint32_t nvs_handle_t;
typedef enum { NVS_READONLY, NVS_READWRITE } nvs_open_mode_t;
#define ESP_OK 0
#define ESP_ERR_NVS_NOT_FOUND 0x1102
#define ESP_ERR_NVS_READ_ONLY 0x1104
#define ESP_ERR_NVS_NOT_ENOUGH_SPACE 0x1105
#define ESP_ERR_NVS_KEY_TOO_LONG 0x1109
#define ESP_ERR_NVS_INVALID_LENGTH 0x110C

static inline esp_err_t nvs_open(const char *namespace_name, nvs_open_mode_t open_mode, nvs_handle_t *out_handle)
{
    *out_handle = open_mode;
    return strlen(namespace_name) > 15 ? ESP_ERR_NVS_KEY_TOO_LONG : ESP_OK;
}

static inline esp_err_t nvs_get_blob(nvs_handle_t handle, const char *key, void *out_value, size_t *length)
{
    const long size = read_file(key, out_value, *length);
    (void)handle;
    if (size < 0) return ESP_ERR_NVS_NOT_FOUND;
    if (out_value && *length < (size_t)size) return ESP_ERR_NVS_INVALID_LENGTH;
    *length = (size_t)size;
    return ESP_OK;
}

static inline esp_err_t nvs_set_blob(nvs_handle_t handle, const char *key, const void *value, size_t length)
{
    if (handle != NVS_READWRITE) return ESP_ERR_NVS_READ_ONLY;
    if (strlen(key) > 15) return ESP_ERR_NVS_KEY_TOO_LONG;
    if (getenv("FULL")) return ESP_ERR_NVS_NOT_ENOUGH_SPACE;
    write_file(key, value, length);
    wear(0);
    return ESP_OK;
}

static inline esp_err_t nvs_erase_key(nvs_handle_t handle, const char *key)
{
    return handle != NVS_READWRITE ? ESP_ERR_NVS_READ_ONLY : remove_file(key) ? ESP_OK : ESP_ERR_NVS_NOT_FOUND;
}

static inline esp_err_t nvs_commit(nvs_handle_t handle) { return (void)handle, ESP_OK; }
static inline void nvs_close(nvs_handle_t handle) { (void)handle; }
