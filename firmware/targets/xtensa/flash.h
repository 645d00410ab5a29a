/* An ESP8266 keeps constants in RAM too, and reads flash only in whole, aligned words. The core's
 * pgm_read macros make two loads for each value, in case it is not aligned. Ours always is. */
#define IN_FLASH NEUROGEN_SECTION(".irom.text.neurogen.", __COUNTER__)

INLINE uint32_t flash_uint32(const void *at)
{
    typedef uint32_t __attribute__((may_alias)) word_t;
    uint32_t word = *(const word_t *)at;
    __asm__("" : "+r"(word)); /* Or the load may be narrowed. */
    return word;
}

/* The word that holds `at`, shifted so that it starts there. */
INLINE uint32_t flash_part(const void *at)
{
    const uintptr_t offset = (uintptr_t)at & 3;
    uintptr_t start = (uintptr_t)at - offset;
    __asm__("" : "+r"(start)); /* Or the compiler warns of a word that ends beyond its table. */
    uint32_t word = flash_uint32((const void *)start);
#ifdef __XTENSA__
    __asm__("ssa8l %1\n srl %0, %0" : "+r"(word) : "r"(at));
    return word;
#else
    return word >> 8 * offset;
#endif
}

INLINE int8_t flash_int8(const int8_t *at) { return (int8_t)flash_part(at); }
INLINE uint8_t flash_uint8(const uint8_t *at) { return (uint8_t)flash_part(at); }
INLINE int16_t flash_int16(const int16_t *at) { return (int16_t)flash_part(at); }
INLINE uint16_t flash_uint16(const uint16_t *at) { return (uint16_t)flash_part(at); }
INLINE int32_t flash_int32(const int32_t *at) { return (int32_t)flash_uint32(at); }

INLINE int64_t flash_int64(const int64_t *at)
{
    return (int64_t)((uint64_t)flash_uint32((const char *)at + 4) << 32 | flash_uint32(at));
}

INLINE float flash_float(const float *at)
{
    const union { uint32_t bits; float value; } word = {flash_uint32(at)};
    return word.value;
}

INLINE void flash_copy(void *to, const void *from, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ((uint8_t *)to)[i] = flash_uint8((const uint8_t *)from + i);
    }
}
#define FLASH_COPY(to, from) flash_copy(&(to), &(from), sizeof(to))
