/* Helpers for values that are proven to fit 16 bits, which saves an 8-bit CPU most of the work.
 * They still take and give int32_t, which costs the others nothing. This follows fixed.h.
 * Some are macros, so that they use any version of its helpers that a core has by then. */
#ifndef NEUROGEN_NARROW_H
#define NEUROGEN_NARROW_H

#ifdef NEUROGEN_AVR
/* Keep the compiler from merging what made x with what uses it, which it does in 32 bits. */
#define AVR_OPAQUE(x) __asm__("" : "+d"(x))

INLINE int16_t top_half(int32_t x)
{
    union { int32_t whole; int16_t halves[2]; } same;
    same.whole = x;
    return same.halves[1];
}

INLINE int16_t middle_half(int32_t x)
{
    int16_t middle;
    __asm__("mov %A0, %B1\n mov %B0, %C1" : "=&r"(middle) : "r"(x));
    return middle;
}
#endif

/* x >> count, where that fits an int16_t. */
INLINE int32_t shift_to16(int32_t x, uint8_t count)
{
#ifdef NEUROGEN_AVR
    /* Only three bytes matter. Move them towards the nearer byte boundary. */
    if (count <= 4) {
        AVR_REPEAT(count, "lsr %C0\n ror %B0\n ror %A0\n", "+r"(x));
        return (int16_t)x;
    }
    if (count <= 8) {
        AVR_REPEAT(8 - count, "lsl %A0\n rol %B0\n rol %C0\n", "+r"(x));
        return middle_half(x);
    }
    if (count <= 11) {
        AVR_REPEAT(count - 8, "lsr %D0\n ror %C0\n ror %B0\n", "+r"(x));
        return middle_half(x);
    }
    if (count <= 16) {
        AVR_REPEAT(16 - count, "lsl %B0\n rol %C0\n rol %D0\n", "+r"(x));
        return top_half(x);
    }
    int16_t top = (int16_t)(top_half(x) >> (count & 8));
    AVR_REPEAT(count, "asr %B0\n ror %A0\n", "+r"(top));
    return top;
#else
    return x >> count;
#endif
}

/* x >> count, where that fits a uint16_t. */
INLINE int32_t shift_to_unsigned16(int32_t x, uint8_t count)
{
#ifdef NEUROGEN_AVR
    return (uint16_t)shift_to16(x, count);
#else
    return x >> count;
#endif
}

/* x >> count, kept within limits that fit an int16_t. count is under 16. */
#ifdef NEUROGEN_AVR
INLINE int32_t shift_and_clamp16(int32_t x, uint8_t count, int32_t low, int32_t high)
{
    /* Measured from the lower limit, one unsigned comparison tests both. */
    const int32_t least = low * (INT32_C(1) << count);
    const uint32_t span = (uint32_t)(high - low + 1) << count;
    uint32_t above = (uint32_t)x - (uint32_t)least;
    AVR_OPAQUE(above);
    if ((uint16_t)span ? above >= span : (uint16_t)top_half((int32_t)above) >= span >> 16) {
        above = (int32_t)(above + (uint32_t)least) < least ? 0 : span - 1;
    }
    AVR_OPAQUE(above);
#ifdef __OPTIMIZE__ /* Otherwise every call would carry this case too. */
    if (high - low < 256 && count > 4 && count < 8) { /* A byte is left, so two need moving. */
        uint16_t word = (uint16_t)above;
        AVR_REPEAT(8 - count, "lsl %A0\n rol %B0\n", "+r"(word));
        return (int16_t)((word >> 8) + (uint16_t)low);
    }
#endif
    return (int16_t)((uint16_t)shift_to16((int32_t)above, count) + (uint16_t)low);
}
#else
#define shift_and_clamp16(x, count, low, high) clamp32(shift_right32(x, count), low, high)
#endif
#define clamp16(x, low, high) shift_and_clamp16(x, 0, low, high)

/* a * b, where both fit an int16_t. */
INLINE int32_t multiply16(int32_t a, int32_t b)
{
#ifdef NEUROGEN_AVR
    /* A signed product leaves its sign in the carry. */
    int32_t product;
    uint8_t zero;
    __asm__("clr %1\n muls %B2, %B3\n movw %C0, r0\n mul %A2, %A3\n movw %A0, r0\n"
            "mulsu %B2, %A3\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "mulsu %B3, %A2\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "clr __zero_reg__"
            : "=&r"(product), "=&r"(zero)
            : "a"((int16_t)a), "a"((int16_t)b));
    return product;
#else
    return a * b;
#endif
}

/* a * b / 2^count, rounded, where that fits an int16_t as a and b do. count is from 12 to 16. */
INLINE int32_t multiply_and_round16(int32_t a, int32_t b, uint8_t count)
{
#ifdef NEUROGEN_AVR
    int16_t top;
    uint8_t below, zero;
    __asm__("clr %2\n muls %B3, %B4\n movw %0, r0\n mul %A3, %A4\n mov %1, r1\n"
            "mulsu %B3, %A4\n sbc %B0, %2\n add %1, r0\n adc %A0, r1\n adc %B0, %2\n"
            "mulsu %B4, %A3\n sbc %B0, %2\n add %1, r0\n adc %A0, r1\n adc %B0, %2\n"
            "clr __zero_reg__"
            : "=&r"(top), "=&r"(below), "=&r"(zero)
            : "a"((int16_t)a), "a"((int16_t)b));
    AVR_REPEAT(16 - count, "lsl %1\n rol %A0\n rol %B0\n", "+r"(top), "+r"(below));
    __asm__("lsl %1\n adc %A0, __zero_reg__\n adc %B0, __zero_reg__" : "+r"(top), "+r"(below));
    return top;
#else
    return (a * b + (INT32_C(1) << (count - 1))) >> count;
#endif
}

/* a * b, where a fits an int16_t and b a uint16_t. */
INLINE int32_t multiply_unsigned16(int32_t a, int32_t b)
{
#ifdef NEUROGEN_AVR
    int32_t product;
    __asm__("mulsu %B1, %B2\n movw %C0, r0\n mul %A1, %A2\n movw %A0, r0\n"
            "mul %A1, %B2\n add %B0, r0\n adc %C0, r1\n clr r1\n adc %D0, r1\n"
            "mulsu %B1, %A2\n brcc 1f\n dec %D0\n"
            "1: add %B0, r0\n adc %C0, r1\n clr __zero_reg__\n adc %D0, __zero_reg__"
            : "=&r"(product)
            : "a"((int16_t)a), "a"((uint16_t)b));
    return product;
#else
    return a * b;
#endif
}

/* interpolate16() at x - start, whose high byte chooses the entry and whose low byte lies beyond it. */
#ifdef NEUROGEN_AVR
INLINE int32_t interpolate_bytes(const int16_t *table, int32_t x, int32_t start)
{
    int16_t value, rise;
    __asm__("add r30, %B3\n adc r31, r1\n add r30, %B3\n adc r31, r1\n"
            "lpm %A0, Z+\n lpm %B0, Z+\n lpm %A1, Z+\n lpm %B1, Z\n sub %A1, %A0\n sbc %B1, %B0\n"
            "mulsu %B1, %A3\n add %A0, r0\n adc %B0, r1\n"
            "mul %A1, %A3\n lsl r0\n adc %A0, r1\n clr __zero_reg__\n adc %B0, __zero_reg__"
            : "=&r"(value), "=&a"(rise), "+&z"(table)
            : "a"((uint16_t)((uint16_t)x - (uint16_t)start)));
    return value;
}
#else
#define interpolate_bytes(table, x, start) interpolate16(table, (int32_t)(x) - (start), 8)
#endif

#endif
