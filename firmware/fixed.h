/* LLVM 22 loses the lower limit of `x < low ? low : min(x, high)` if the result is narrowed. */
INLINE int32_t min32(int32_t x, int32_t high) { return x > high ? high : x; }
INLINE int32_t max32(int32_t x, int32_t low) { return x < low ? low : x; }
INLINE int32_t clamp32(int32_t x, int32_t low, int32_t high) { return min32(max32(x, low), high); }
INLINE int64_t min64(int64_t x, int64_t high) { return x > high ? high : x; }
INLINE int64_t max64(int64_t x, int64_t low) { return x < low ? low : x; }
#define clamp16(x, low, high) shift_and_clamp16(x, 0, low, high)
INLINE int64_t shift_right64(int64_t x, uint8_t count) { return x >> count; }

INLINE int64_t clamp64(int64_t x, int64_t low, int64_t high)
{
#ifdef NEUROGEN_UNROLLS /* One test mostly does, and the compiler then knows that 32 bits hold it. */
    if (low == INT32_MIN && high == INT32_MAX) {
        int32_t kept = (int32_t)x;
        if (__builtin_expect((int32_t)(x >> 32) != kept >> 31, 0)) {
            kept = (int32_t)(x >> 63) ^ INT32_MAX;
        }
        __asm__("" : "+r"(kept));
        return kept;
    }
#endif
    return min64(max64(x, low), high);
}

INLINE int64_t product64(int32_t a, int32_t b)
{
#ifdef NEUROGEN_SHORT_MULTIPLY
    const halves_t product = multiply_in_full(a, b);
    return joined(product.high, product.low);
#else
    return (int64_t)a * b;
#endif
}

/* multiply_high_here() as a function, for where it is long and time matters less. */
static inline int32_t multiply_high(int32_t a, int32_t b) { return multiply_high_here(a, b); }

/* A table's value between two entries, which are 2^gap positions apart. */
INLINE int32_t interpolate16(const int16_t *table, int32_t position, uint8_t gap)
{
    const int32_t index = position >> gap;
    /*@ split index; // Has Frama-C take each entry by itself. */
    const int16_t *entry = &table[index];
    const int16_t below = flash_int16(entry), rise = (int16_t)((int32_t)flash_int16(entry + 1) - below);
    const int16_t beyond = (int16_t)(position & ((1 << gap) - 1));
    const int32_t value = below + (((int32_t)rise * beyond + (1 << (gap - 1))) >> gap);
    /*@ merge index; */
    return value;
}

INLINE int64_t interpolate32(const int32_t *table, int64_t position, uint8_t gap)
{
    const int32_t *entry = &table[position >> gap];
    const int32_t below = flash_int32(entry), rise = flash_int32(entry + 1) - below;
    const int32_t beyond = (int32_t)(position & ((INT32_C(1) << gap) - 1));
    return below + (((int64_t)rise * beyond + (INT32_C(1) << (gap - 1))) >> gap);
}

/* log2 of a positive x with `fraction` bits, in Q24, from a 257-entry table of log2 from 1 to 2. */
static inline int32_t logarithm(const int32_t *table, int32_t x, int fraction)
{
    int octave = 30;
    for (; x < INT32_C(0x40000000); x *= 2) {
        octave--;
    }
    return (int32_t)interpolate32(table, x - INT32_C(0x40000000), 22) + (octave - fraction) * INT32_C(0x1000000);
}

/* A quotient, as mantissa * 2^(1 - exponent). */
typedef struct {
    uint16_t mantissa;
    uint8_t exponent;
} quotient_t;

/* numerator / denominator, using the 16 leading bits of a positive denominator. */
static inline quotient_t divide(uint16_t numerator, int32_t denominator)
{
    uint32_t leading = (uint32_t)denominator, scaled = (uint32_t)numerator << 16 >> 1;
    quotient_t quotient = {0, 32};
    for (; leading < UINT32_C(0x1000000); leading <<= 8) {
        quotient.exponent = (uint8_t)(quotient.exponent - 8);
    }
    for (; leading < UINT32_C(0x80000000); leading <<= 1) {
        quotient.exponent--;
    }
    quotient.mantissa = divide_by_top_half(scaled, leading);
    return quotient;
}
