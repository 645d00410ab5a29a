/* ESP32, under Arduino or ESP-IDF: a blob per learner, in the NVS namespace "neurogen". */
#include <nvs.h>
#include <nvs_flash.h>

/* The partition's size is the user's choice. NVS spreads writes over sectors of 100,000 erases. */
#define NEUROGEN_STORE_FITS(copy_bytes) 1
#define NEUROGEN_STORE_LIFE(copy_bytes) UINT32_C(200000)

/* With `bytes` null, this only finds the size. A partition that will not open is never erased. */
static inline esp_err_t neurogen_nvs_get(const char *key, void *bytes, size_t *size)
{
    nvs_handle_t handle;
    esp_err_t error = nvs_flash_init();
    if (error == ESP_OK && (error = nvs_open("neurogen", NVS_READONLY, &handle)) == ESP_OK) {
        error = nvs_get_blob(handle, key, bytes, size);
        nvs_close(handle);
    }
    return error;
}

static inline bool neurogen_blob_size(const char *key, size_t *size)
{
    *size = 0;
    const esp_err_t error = neurogen_nvs_get(key, NULL, size);
    return error == ESP_OK || error == ESP_ERR_NVS_NOT_FOUND;
}

static inline bool neurogen_blob_get(const char *key, void *bytes, size_t size)
{
    return neurogen_nvs_get(key, bytes, &size) == ESP_OK;
}

/* With `bytes` null, this removes the blob. */
static inline bool neurogen_blob_put(const char *key, const void *bytes, size_t size)
{
    nvs_handle_t handle;
    if (nvs_open("neurogen", NVS_READWRITE, &handle) != ESP_OK) {
        return false;
    }
    const esp_err_t error = bytes ? nvs_set_blob(handle, key, bytes, size) : nvs_erase_key(handle, key);
    const bool kept = error == ESP_OK && nvs_commit(handle) == ESP_OK;
    nvs_close(handle);
    return kept;
}

static inline bool neurogen_blob_remove(const char *key) { return neurogen_blob_put(key, NULL, 0); }

#include "blob_store.h"
