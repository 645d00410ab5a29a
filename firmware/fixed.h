/* Fixed-point helpers for the generated code. Not part of a model's API. */
#ifndef NEUROGEN_FIXED_H
#define NEUROGEN_FIXED_H

#include <stdint.h>

/* C leaves these two to the compiler. Every compiler for these boards does as we assume. */
typedef char right_shift_keeps_the_sign[(-3 >> 1) == -2 ? 1 : -1];
typedef char narrowing_wraps[(int16_t)0xFFFFu == -1 ? 1 : -1];

#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && !defined(__clang__) && \
    !defined(NEUROGEN_PORTABLE)
#define NEUROGEN_AVR
#endif

/* These have no instruction for the top half of a product, and their libraries' is slow. */
#if (defined(__ARM_ARCH_6M__) || defined(__XTENSA_CALL0_ABI__)) && !defined(NEUROGEN_PORTABLE)
#define NEUROGEN_SHORT_MULTIPLY
#endif

/* These do their float arithmetic in software. */
#if (defined(__SOFTFP__) || (defined(__riscv) && !defined(__riscv_flen)) || \
     defined(__XTENSA_CALL0_ABI__)) && !defined(NEUROGEN_PORTABLE)
#define NEUROGEN_SOFT_FLOAT
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

/* APART goes before a loop. At -Os, avr-gcc keeps an array's address from one loop to the next, runs
 * out of registers, and then steps the pointer on the stack. It keeps nothing from a loop that it
 * believes may be skipped. The test makes no instruction. */
#if defined(NEUROGEN_AVR) && defined(__OPTIMIZE_SIZE__)
INLINE int seems_optional(void)
{
    __asm__ goto("" : : : : skipped);
    return 1;
skipped:
    return 0;
}
#define APART if (seems_optional())
#else
#define APART
#endif

/* A section for each table, so that the linker can drop those that are not used. */
#define NEUROGEN_QUOTED(text) #text
#define NEUROGEN_SECTION(prefix, number) __attribute__((section(prefix NEUROGEN_QUOTED(number))))

/* These two would copy constants to their small RAM unless told otherwise. */
#if defined(__AVR__)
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
#elif defined(ARDUINO_ARCH_ESP8266)
/* It faults unless it reads flash in whole, aligned words. The core's pgm_read macros make two loads
 * for each value, in case it is not aligned. Ours always is. */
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
    uint32_t word = flash_uint32((const void *)((uintptr_t)at - offset));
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
#else
#define IN_FLASH
INLINE int8_t flash_int8(const int8_t *at) { return *at; }
INLINE uint8_t flash_uint8(const uint8_t *at) { return *at; }
INLINE int16_t flash_int16(const int16_t *at) { return *at; }
INLINE uint16_t flash_uint16(const uint16_t *at) { return *at; }
INLINE int32_t flash_int32(const int32_t *at) { return *at; }
INLINE uint32_t flash_uint32(const uint32_t *at) { return *at; }
INLINE float flash_float(const float *at) { return *at; }
#define FLASH_COPY(to, from) ((to) = (from))
#endif

INLINE int64_t flash_int64(const int64_t *at)
{
#if defined(ARDUINO_ARCH_ESP8266)
    return (int64_t)((uint64_t)flash_uint32((const char *)at + 4) << 32 | flash_uint32(at));
#else
    int64_t value;
    FLASH_COPY(value, *at);
    return value;
#endif
}

/* LLVM 22 loses the lower limit of `x < low ? low : min(x, high)` if the result is narrowed. */
INLINE int32_t min32(int32_t x, int32_t high) { return x > high ? high : x; }
INLINE int32_t max32(int32_t x, int32_t low) { return x < low ? low : x; }
INLINE int32_t clamp32(int32_t x, int32_t low, int32_t high) { return min32(max32(x, low), high); }
INLINE int64_t min64(int64_t x, int64_t high) { return x > high ? high : x; }
INLINE int64_t max64(int64_t x, int64_t low) { return x < low ? low : x; }
INLINE int64_t clamp64(int64_t x, int64_t low, int64_t high) { return min64(max64(x, low), high); }

INLINE int32_t add_saturating(int32_t a, int32_t b)
{
#ifdef NEUROGEN_AVR
    /* After an overflow, the carry is the sign of the true sum. */
    __asm__("add %A0, %A1\n adc %B0, %B1\n adc %C0, %C1\n adc %D0, %D1\n brvc 1f\n"
            "sbc %A0, %A0\n com %A0\n mov %B0, %A0\n movw %C0, %A0\n subi %D0, 0x80\n"
            "1:"
            : "+d"(a)
            : "r"(b));
    return a;
#else
    const int32_t wrapped = (int32_t)((uint32_t)a + (uint32_t)b);
    if (((a ^ wrapped) & (b ^ wrapped)) < 0) {
        return b < 0 ? INT32_MIN : INT32_MAX;
    }
    return wrapped;
#endif
}

INLINE int64_t shift_right64(int64_t x, uint8_t count) { return x >> count; }

#ifdef NEUROGEN_AVR
/* At -Os, avr-gcc shifts a bit at a time in a loop, and calls its library for wide products. */

/* Apply the instructions `code` to their operands, up to seven times. */
#define AVR_REPEAT(times, code, ...)                                     \
    do {                                                                 \
        if ((times) & 4) { __asm__(code code code code : __VA_ARGS__); } \
        if ((times) & 2) { __asm__(code code : __VA_ARGS__); }           \
        if ((times) & 1) { __asm__(code : __VA_ARGS__); }                \
    } while (0)
#endif

INLINE int32_t shift_right32(int32_t x, uint8_t count)
{
#ifdef NEUROGEN_AVR
    const uint8_t bits = count & 7;
    if (count & 16) { x >>= 16; __asm__("" : "+r"(x)); }
    if (count & 8) { x >>= 8; __asm__("" : "+r"(x)); }
    if (__builtin_constant_p(count) && bits >= 6) {
        /* It is shorter to go a byte too far, and come back. */
        uint8_t lost = (uint8_t)x;
        __asm__("lsl %1\n mov %A0, %B0\n mov %B0, %C0\n mov %C0, %D0\n"
                "rol %A0\n rol %B0\n rol %C0\n sbc %D0, %D0" : "+r"(x), "+r"(lost));
        if (bits == 6) {
            __asm__("lsl %1\n rol %A0\n rol %B0\n rol %C0\n rol %D0" : "+r"(x), "+r"(lost));
        }
    } else if (__builtin_constant_p(count) && count >= 8) {
        AVR_REPEAT(bits, "asr %C0\n ror %B0\n ror %A0\n", "+r"(x));
    } else {
        AVR_REPEAT(bits, "asr %D0\n ror %C0\n ror %B0\n ror %A0\n", "+r"(x));
    }
    return x;
#else
    return x >> count;
#endif
}

/* c = (c + b * a byte of a) / 2^8, where c's bytes are in the order given, lowest first. The lowest
 * becomes the highest. The products with every other byte of b do not overlap, so they add as one. */
#define AVR_MULTIPLY_BYTE(byte, c0, c1, c2, c3)                                                      \
    "mul %" #byte "[a], %A[b]\n movw %[low], r0\n mul %" #byte "[a], %C[b]\n"                        \
    "add %" #c0 "[c], %A[low]\n adc %" #c1 "[c], %B[low]\n adc %" #c2 "[c], r0\n adc %" #c3 "[c], r1\n" \
    "clr %" #c0 "[c]\n rol %" #c0 "[c]\n"                                                            \
    "mul %" #byte "[a], %B[b]\n movw %[low], r0\n mul %" #byte "[a], %D[b]\n"                        \
    "add %" #c1 "[c], %A[low]\n adc %" #c2 "[c], %B[low]\n adc %" #c3 "[c], r0\n adc %" #c0 "[c], r1\n"

/* (a * b + c) / 2^32 */
INLINE uint32_t high_word(uint32_t a, uint32_t b, uint32_t c)
{
#if defined(NEUROGEN_AVR)
    /* Where a's top bytes are zero, all that is left of their steps is to clear a byte of c. */
    uint16_t low;
    __asm__(AVR_MULTIPLY_BYTE(A, A, B, C, D) AVR_MULTIPLY_BYTE(B, B, C, D, A)
            "mov r0, %C[a]\n or r0, %D[a]\n brne 1f\n clr %C[c]\n"
            "2: clr %D[c]\n rjmp 3f\n"
            "1:" AVR_MULTIPLY_BYTE(C, C, D, A, B) "tst %D[a]\n breq 2b\n"
            AVR_MULTIPLY_BYTE(D, D, A, B, C)
            "3: clr __zero_reg__"
            : [c] "+&r"(c), [low] "=&r"(low)
            : [a] "r"(a), [b] "r"(b));
    return c;
#elif defined(NEUROGEN_SHORT_MULTIPLY)
    const uint32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    const uint32_t middle = a0 * b1 + (c >> 16) + ((a0 * b0 + (c & 0xFFFF)) >> 16);
    return a1 * b1 + (middle >> 16) + ((a1 * b0 + (middle & 0xFFFF)) >> 16);
#else
    return (uint32_t)(((uint64_t)a * b + c) >> 32);
#endif
}

INLINE int fits_16_bits(int32_t x) { return (int16_t)x == x; }
INLINE int fits_24_bits(int32_t x) { return (int8_t)(x >> 16) == (int16_t)(x >> 16); }

/* Round down to a 16-bit mantissa times 1, 2^8 or 2^16. */
INLINE int32_t coarsen(int32_t x)
{
#ifdef NEUROGEN_AVR
    __asm__("mov r0, %B0\n lsl r0\n sbc r0, r0\n cp r0, %C0\n cpc r0, %D0\n breq 1f\n clr %A0\n"
            "mov r0, %C0\n lsl r0\n sbc r0, r0\n cpse r0, %D0\n clr %B0\n"
            "1:"
            : "+r"(x));
    return x;
#else
    return fits_16_bits(x) ? x : x & (fits_24_bits(x) ? -INT32_C(0x100) : -INT32_C(0x10000));
#endif
}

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
    uint32_t leading = (uint32_t)denominator, rest = (uint32_t)numerator << 16 >> 1;
    quotient_t quotient = {0, 32};
    for (; leading < UINT32_C(0x1000000); leading <<= 8) {
        quotient.exponent = (uint8_t)(quotient.exponent - 8);
    }
    for (; leading < UINT32_C(0x80000000); leading <<= 1) {
        quotient.exponent--;
    }
#ifdef NEUROGEN_AVR
    /* The quotient fits 16 bits, so long division needs half the library's steps. */
    uint8_t count = 16;
    __asm__("1: lsl %A[rest]\n rol %B[rest]\n rol %C[rest]\n rol %D[rest]\n"
            "   brcs 2f\n"
            "   cp %C[rest], %C[by]\n cpc %D[rest], %D[by]\n"
            "   brlo 3f\n"
            "2: sub %C[rest], %C[by]\n sbc %D[rest], %D[by]\n inc %A[rest]\n"
            "3: dec %[count]\n"
            "   brne 1b\n"
            : [rest] "+&r"(rest), [count] "+&r"(count)
            : [by] "r"(leading));
#else
    rest /= leading >> 16;
#endif
    quotient.mantissa = (uint16_t)rest;
    return quotient;
}

#endif
