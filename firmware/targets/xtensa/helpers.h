#ifndef __XTENSA_CALL0_ABI__ /* Not an ESP8266 */
#define SATURATE_TO(bits, x) __asm__("clamps %0, %1, " #bits " - 1" : "=r"(x) : "r"(x))
#endif

/* Four weights, each raised by 128 so that it needs no sign. */
#define RAISED(a, b, c, d) HALVES((a) + 128 + ((b) + 128) * 256, (c) + 128 + ((d) + 128) * 256)

#define BYTE(word, n) __extension__({ uint32_t byte; __asm__("extui %0, %1, 8 * " #n ", 8" : "=r"(byte) : "r"(word)); byte; })

INLINE uint32_t flash_word(const uint32_t *at)
{
    uint32_t word = *at;
    __asm__("" : "+r"(word)); /* Or the load may be narrowed. A volatile one would stall the core. */
    return word;
}

INLINE int32_t times_low_half(uint32_t word, int32_t x)
{
    int32_t product;
    __asm__("mul16s %0, %1, %2" : "=r"(product) : "r"(word), "r"(x));
    return product;
}
