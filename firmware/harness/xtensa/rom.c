/* The arithmetic that an ESP chip has in ROM, and that Debian's libgcc therefore leaves out.
 * It gives the same bits as the ROM should, but not in the same number of instructions. */
#include <stdint.h>

uint64_t __umulsidi3(uint32_t a, uint32_t b)
{
    const uint32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    const uint32_t first = a1 * b0 + (a0 * b0 >> 16), second = a0 * b1 + (first & 0xFFFF);
    return (uint64_t)(a1 * b1 + (first >> 16) + (second >> 16)) << 32 | a * b;
}

uint64_t __muldi3(uint64_t a, uint64_t b)
{
    const uint32_t across = (uint32_t)a * (uint32_t)(b >> 32) + (uint32_t)(a >> 32) * (uint32_t)b;
    return __umulsidi3((uint32_t)a, (uint32_t)b) + ((uint64_t)across << 32);
}

#define DIVISION(bits, mode) \
    uint##bits##_t __udiv##mode##3(uint##bits##_t n, uint##bits##_t d) \
    { \
        uint##bits##_t quotient = 0, bit = 1; \
        for (; d < n && (int##bits##_t)d > 0; d <<= 1) { \
            bit <<= 1; \
        } \
        for (; bit; bit >>= 1, d >>= 1) { \
            if (n >= d) { \
                n -= d, quotient |= bit; \
            } \
        } \
        return quotient; \
    } \
    uint##bits##_t __umod##mode##3(uint##bits##_t n, uint##bits##_t d) \
    { \
        return n - d * __udiv##mode##3(n, d); \
    } \
    int##bits##_t __div##mode##3(int##bits##_t n, int##bits##_t d) \
    { \
        const uint##bits##_t top = n, bottom = d; \
        const uint##bits##_t size = __udiv##mode##3(n < 0 ? -top : top, d < 0 ? -bottom : bottom); \
        return (n ^ d) < 0 ? -size : size; \
    }
DIVISION(32, si)
DIVISION(64, di)

/* Floats are passed in integer registers, so these take and give their bits. */
#define SIGN 0x80000000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u

/* A finite float is mantissa(x) * 2^exponent(x). */
static uint32_t mantissa(uint32_t x) { return (x & 0x7FFFFF) | (x & INFINITE ? 0x800000 : 0); }
static int exponent(uint32_t x) { return x & INFINITE ? (int)(x >> 23 & 0xFF) - 150 : -149; }

/* The float nearest to size * 2^power, with ties to even. */
static uint32_t nearest(uint32_t sign, uint64_t size, int power)
{
    if (size == 0) {
        return sign;
    }
    const int excess = 40 - __builtin_clzll(size);
    const int drop = power + excess < -149 ? -149 - power : excess;
    if (drop > 62) {
        return sign;
    } else if (drop > 0) {
        size = (size + ((uint64_t)1 << (drop - 1)) - 1 + (size >> drop & 1)) >> drop;
    } else {
        size <<= -drop;
    }
    size += (uint64_t)(power + drop + 149) << 23;
    return sign | (size < INFINITE ? (uint32_t)size : INFINITE);
}

uint32_t __addsf3(uint32_t a, uint32_t b)
{
    if ((a & ~SIGN) < (b & ~SIGN)) {
        return __addsf3(b, a);
    } else if ((a & ~SIGN) >= INFINITE) {
        return (a ^ b) == SIGN ? NOT_A_NUMBER : a;
    }
    const int gap = exponent(a) - exponent(b);
    if (gap > 30) {
        return a;
    }
    const uint64_t larger = (uint64_t)mantissa(a) << gap;
    const uint64_t sum = (a ^ b) & SIGN ? larger - mantissa(b) : larger + mantissa(b);
    return nearest((sum ? a : a & b) & SIGN, sum, exponent(b));
}

uint32_t __subsf3(uint32_t a, uint32_t b) { return __addsf3(a, b ^ SIGN); }

uint32_t __mulsf3(uint32_t a, uint32_t b)
{
    const uint32_t sign = (a ^ b) & SIGN;
    if ((a & ~SIGN) < (b & ~SIGN)) {
        return __mulsf3(b, a);
    } else if ((a & ~SIGN) >= INFINITE) {
        return b & ~SIGN ? sign | (a & ~SIGN) : NOT_A_NUMBER;
    }
    return nearest(sign, __umulsidi3(mantissa(a), mantissa(b)), exponent(a) + exponent(b));
}

uint32_t __floatunsisf(uint32_t n) { return nearest(0, n, 0); }
uint32_t __floatsisf(int32_t n) { return nearest(n & SIGN, n < 0 ? -(uint32_t)n : (uint32_t)n, 0); }
