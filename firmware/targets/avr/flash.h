/* An AVR would copy constants to its small RAM unless told otherwise. */
#include <avr/pgmspace.h>
#if FLASHEND > 0xFFFF /* Pointers reach 64 KB, so the tables go before the sketch's own PROGMEM. */
#define IN_FLASH NEUROGEN_SECTION(".progmem.gcc.neurogen.", __COUNTER__)
#else
#define IN_FLASH PROGMEM
#endif
INLINE int8_t flash_int8(const int8_t *at) { return (int8_t)pgm_read_byte(at); }
INLINE uint8_t flash_uint8(const uint8_t *at) { return pgm_read_byte(at); }
INLINE int16_t flash_int16(const int16_t *at) { return (int16_t)pgm_read_word(at); }
INLINE uint16_t flash_uint16(const uint16_t *at) { return pgm_read_word(at); }
INLINE int32_t flash_int32(const int32_t *at) { return (int32_t)pgm_read_dword(at); }
INLINE uint32_t flash_uint32(const uint32_t *at) { return pgm_read_dword(at); }
INLINE float flash_float(const float *at) { return pgm_read_float(at); }
#define FLASH_COPY(to, from) memcpy_P(&(to), &(from), sizeof(to))

INLINE int64_t flash_int64(const int64_t *at)
{
    int64_t value;
    FLASH_COPY(value, *at);
    return value;
}

#define UNFUSED /* No AVR fuses a product with a sum. */
