/* Lets a test call a model named "model" through ctypes, on storage that fails on request. */
#include <string.h>

#include "model.h"

uint8_t cells[1 << 14];
long bytes_until_cut = -1, reads_until_fault = -1, bytes_written;
int stuck_cell = -1;
const size_t learner_bytes = sizeof(model_learner_t), storage_bytes = MODEL_STORAGE_BYTES;

static bool read_cells(void *context, uint32_t offset, void *bytes, size_t count)
{
    const bool works = reads_until_fault-- != 0 && offset + count <= MODEL_STORAGE_BYTES;
    works ? memcpy(bytes, (uint8_t *)context + offset, count) : memset(bytes, 0x5A, count);
    return works;
}

static bool write_cells(void *context, uint32_t offset, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++, bytes_written++) {
        uint8_t *cell = (uint8_t *)context + offset + i;
        if (bytes_until_cut == 0 || offset + i >= MODEL_STORAGE_BYTES) {
            *cell ^= 0x21; /* The cell that was being written holds neither value. */
            return false;
        }
        bytes_until_cut--;
        *cell = (int)(offset + i) == stuck_cell ? *cell : ((const uint8_t *)bytes)[i];
    }
    return true;
}

const model_storage_t storage = {read_cells, write_cells, cells};
