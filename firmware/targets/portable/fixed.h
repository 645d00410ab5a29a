#define LOOP_BARRIER
#if defined(NEUROGEN_UNROLLS) && (__GNUC__ >= 8 || __clang_major__ >= 13)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif
#ifdef NEUROGEN_UNROLLS /* Left alone, compilers put sums off to the end, and spill their terms. */
#define SUMS_BARRIER(a, b, c) __asm__("" : "+r"(a), "+r"(b), "+r"(c))
#endif
#define SHIFT_RIGHT(x, count) ((x) >> (count)) /* By an int, which need not be narrowed. */

INLINE int32_t add_saturating(int32_t a, int32_t b)
{
    const int32_t wrapped = (int32_t)((uint32_t)a + (uint32_t)b);
    if (((a ^ wrapped) & (b ^ wrapped)) < 0) {
        return b < 0 ? INT32_MIN : INT32_MAX;
    }
    return wrapped;
}

INLINE int32_t shift_right32(int32_t x, uint8_t count) { return x >> count; }

/* (a * b + c) / 2^32 */
INLINE uint32_t high_word(uint32_t a, uint32_t b, uint32_t c)
{
#ifdef NEUROGEN_SHORT_MULTIPLY
    const uint32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    const uint32_t middle = a0 * b1 + (c >> 16) + ((a0 * b0 + (c & 0xFFFF)) >> 16);
    return a1 * b1 + (middle >> 16) + ((a1 * b0 + (middle & 0xFFFF)) >> 16);
#else
    return (uint32_t)(((uint64_t)a * b + c) >> 32);
#endif
}

/* a * b / 2^32, rounded. */
INLINE int32_t multiply_high_here(int32_t a, int32_t b)
{
#ifdef NEUROGEN_SHORT_MULTIPLY
    const int32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    const int32_t middle = a1 * b0 + (int32_t)((uint32_t)a0 * (uint32_t)b0 >> 16);
    return a1 * b1 + (middle >> 16) + ((((a0 * b1 + (middle & 0xFFFF)) >> 15) + 1) >> 1);
#else
    const int64_t product = (int64_t)a * b;
    return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
}

INLINE halves_t multiply_in_full(int32_t a, int32_t b)
{
#ifdef NEUROGEN_SHORT_MULTIPLY
    const int32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    const int32_t middle = a1 * b0 + (int32_t)((uint32_t)a0 * (uint32_t)b0 >> 16);
    const int32_t high = a1 * b1 + (middle >> 16) + ((a0 * b1 + (middle & 0xFFFF)) >> 16);
    const halves_t product = {(uint32_t)a * (uint32_t)b, high};
#else
    const int64_t whole = (int64_t)a * b;
    const halves_t product = {(uint32_t)whole, (int32_t)(whole >> 32)};
#endif
    return product;
}

INLINE int64_t joined(int32_t high, uint32_t low) { return (int64_t)((uint64_t)(uint32_t)high << 32 | low); }

INLINE int fits_16_bits(int32_t x) { return (int16_t)x == x; }
INLINE int fits_24_bits(int32_t x) { return (int8_t)(x >> 16) == (int16_t)(x >> 16); }

/* Round down to a 16-bit mantissa times 1, 2^8 or 2^16. */
INLINE int32_t coarsen(int32_t x)
{
    return fits_16_bits(x) ? x : x & (fits_24_bits(x) ? -INT32_C(0x100) : -INT32_C(0x10000));
}

/* a / (b >> 16), where that fits a uint16_t. */
INLINE uint16_t divide_by_top_half(uint32_t a, uint32_t b) { return (uint16_t)(a / (b >> 16)); }

/* The rest are for values that are proven to fit 16 bits, which saves an 8-bit CPU most of the work.
 * Some are macros, so that they use any faster helpers that a CPU's kernels bring. */

/* x >> count, where that fits an int16_t. */
INLINE int32_t shift_to16(int32_t x, uint8_t count) { return x >> count; }

/* x >> count, where that fits a uint16_t. */
INLINE int32_t shift_to_unsigned16(int32_t x, uint8_t count) { return x >> count; }

/* x >> count, kept within limits that fit an int16_t. count is under 16. */
#define shift_and_clamp16(x, count, low, high) clamp32(shift_right32(x, count), low, high)

/* a * b, where both fit an int16_t. */
INLINE int32_t multiply16(int32_t a, int32_t b) { return a * b; }

/* a * b / 2^count, rounded, where that fits an int16_t as a and b do. count is from 12 to 16. */
INLINE int32_t multiply_and_round16(int32_t a, int32_t b, uint8_t count)
{
    return (a * b + (INT32_C(1) << (count - 1))) >> count;
}

/* a * b, where a fits an int16_t and b a uint16_t. */
INLINE int32_t multiply_unsigned16(int32_t a, int32_t b) { return a * b; }

/* interpolate16() at x - start, whose high byte chooses the entry and whose low byte lies beyond it. */
#define interpolate_bytes(table, x, start) interpolate16(table, (int32_t)(x) - (start), 8)
