/* Storage over a key-value store that replaces a value whole or not at all. One copy is then
 * enough: both halves of the storage are the same bytes, held on the heap between open and close.
 * The file that includes this one defines neurogen_blob_size, _get, _put and _remove. */
#include <stdlib.h>
#include <string.h>

/* For a log that takes turns between two sectors. Half of one may hold other values. */
#define NEUROGEN_LOG_LIFE(erase_cycles, capacity, record) \
    (UINT32_C(2) * (erase_cycles) * (2 * (record) < (capacity) ? (capacity) / 2 / (record) : 1))

typedef struct {
    char key[12]; /* NVS allows 15 characters, so this is a hash of the model's name. */
    uint8_t *bytes;
    size_t size;
    bool changed;
} neurogen_store_t;

static inline bool neurogen_store_open(neurogen_store_t *store, uint32_t model, uint8_t number, size_t copy_bytes)
{
    uint64_t digits = (uint64_t)model << 8 | number;
    size_t stored;

    for (int i = 9; i >= 0; i--, digits >>= 4) {
        store->key[i] = "0123456789abcdef"[digits & 15];
    }
    store->key[10] = '\0';
    store->size = copy_bytes;
    store->changed = false;
    if (!neurogen_blob_size(store->key, &stored) ||
        !(store->bytes = (uint8_t *)calloc(stored > copy_bytes ? stored : copy_bytes, 1))) {
        return false;
    }
    if (stored > 0 && !neurogen_blob_get(store->key, store->bytes, stored)) {
        free(store->bytes);
        return false;
    }
    return true;
}

static inline bool neurogen_store_read(void *context, uint32_t offset, void *bytes, size_t count)
{
    const neurogen_store_t *store = (const neurogen_store_t *)context;
    memcpy(bytes, store->bytes + offset % store->size, count);
    return true;
}

static inline bool neurogen_store_write(void *context, uint32_t offset, const void *bytes, size_t count)
{
    neurogen_store_t *store = (neurogen_store_t *)context;
    memcpy(store->bytes + offset % store->size, bytes, count);
    store->changed = true;
    return true;
}

static inline bool neurogen_store_close(neurogen_store_t *store)
{
    /* An erased learner gives its room back. No saved one starts with this identity and mark. */
    const bool erased = memcmp(store->bytes, "\xFF\xFF\xFF\xFF\xFF\xFF", 6) == 0;
    const bool kept = !store->changed ||
        (erased ? neurogen_blob_remove(store->key) : neurogen_blob_put(store->key, store->bytes, store->size));
    free(store->bytes);
    return kept;
}
