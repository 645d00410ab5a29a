// An AVR's EEPROM. A cell is erased before it is written, so a cut can leave it as neither value.
#include <assert.h>

#include "../medium.h"

#ifdef __AVR_ATmega2560__
#define E2END 4095
#else
#define E2END 1023
#endif

inline void eeprom_read_block(void *to, const void *from, size_t count)
{
    assert((size_t)from + count <= E2END + 1);
    memcpy(to, cells(E2END + 1) + (size_t)from, count);
}

inline void eeprom_update_block(const void *from, void *to, size_t count)
{
    assert((size_t)to + count <= E2END + 1);
    uint8_t *all = cells(E2END + 1), *cell = all + (size_t)to;
    for (const uint8_t *byte = (const uint8_t *)from; count > 0; count--, byte++, cell++) {
        if (*cell != *byte) {
            *cell = 0xFF;
            wear((size_t)(cell - all));
            keep_cells(E2END + 1);
            *cell = *byte;
            keep_cells(E2END + 1);
        }
    }
}
