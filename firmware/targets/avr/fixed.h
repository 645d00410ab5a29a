/* The AVR's fixed-point helpers. Their plain C versions say what each does. At -Os, avr-gcc shifts
 * a bit at a time in a loop, and calls its library for wide products. */

/* This goes before a loop. At -Os, avr-gcc keeps an array's address from one loop to the next, runs
 * out of registers, and then steps the pointer on the stack. It keeps nothing from a loop that it
 * believes may be skipped. The test makes no instruction. */
#ifdef __OPTIMIZE_SIZE__
INLINE int seems_optional(void)
{
    __asm__ goto("" : : : : skipped);
    return 1;
skipped:
    return 0;
}
#define LOOP_BARRIER if (seems_optional())
#else
#define LOOP_BARRIER
#endif
#define UNROLLED
#define SUMS_BARRIER(a, b, c)
#define SHIFT_RIGHT(x, count) shift_right32(x, (uint8_t)(count))

INLINE int32_t add_saturating(int32_t a, int32_t b)
{
    /* After an overflow, the carry is the sign of the true sum. */
    __asm__("add %A0, %A1\n adc %B0, %B1\n adc %C0, %C1\n adc %D0, %D1\n brvc 1f\n"
            "sbc %A0, %A0\n com %A0\n mov %B0, %A0\n movw %C0, %A0\n subi %D0, 0x80\n"
            "1:"
            : "+d"(a)
            : "r"(b));
    return a;
}

/* Apply the instructions `code` to their operands, up to seven times. */
#define AVR_REPEAT(times, code, ...)                                     \
    do {                                                                 \
        if ((times) & 4) { __asm__(code code code code : __VA_ARGS__); } \
        if ((times) & 2) { __asm__(code code : __VA_ARGS__); }           \
        if ((times) & 1) { __asm__(code : __VA_ARGS__); }                \
    } while (0)

INLINE int32_t shift_right32(int32_t x, uint8_t count)
{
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
}

/* c = (c + b * a byte of a) / 2^8, where c's bytes are in the order given, lowest first. The lowest
 * becomes the highest. The products with every other byte of b do not overlap, so they add as one. */
#define AVR_MULTIPLY_BYTE(byte, c0, c1, c2, c3)                                                      \
    "mul %" #byte "[a], %A[b]\n movw %[low], r0\n mul %" #byte "[a], %C[b]\n"                        \
    "add %" #c0 "[c], %A[low]\n adc %" #c1 "[c], %B[low]\n adc %" #c2 "[c], r0\n adc %" #c3 "[c], r1\n" \
    "clr %" #c0 "[c]\n rol %" #c0 "[c]\n"                                                            \
    "mul %" #byte "[a], %B[b]\n movw %[low], r0\n mul %" #byte "[a], %D[b]\n"                        \
    "add %" #c1 "[c], %A[low]\n adc %" #c2 "[c], %B[low]\n adc %" #c3 "[c], r0\n adc %" #c0 "[c], r1\n"

INLINE uint32_t high_word(uint32_t a, uint32_t b, uint32_t c)
{
    /* Where a's top bytes are zero, all that is left of their work is to clear a byte of c. */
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
}

/* From the top half of a product of unsigned factors. A negative one added 2^32 times the other. */
INLINE int32_t with_signs(uint32_t high, int32_t a, int32_t b)
{
    __asm__("sbrs %D1, 7\n rjmp 1f\n sub %A0, %A2\n sbc %B0, %B2\n sbc %C0, %C2\n sbc %D0, %D2\n"
            "1: sbrs %D2, 7\n rjmp 2f\n sub %A0, %A1\n sbc %B0, %B1\n sbc %C0, %C1\n sbc %D0, %D1\n"
            "2:"
            : "+&r"(high)
            : "r"(a), "r"(b));
    return (int32_t)high;
}

INLINE int32_t multiply_high_here(int32_t a, int32_t b)
{
    return with_signs(high_word((uint32_t)a, (uint32_t)b, UINT32_C(0x80000000)), a, b);
}

INLINE halves_t multiply_in_full(int32_t a, int32_t b)
{
    const halves_t product = {(uint32_t)a * (uint32_t)b, with_signs(high_word((uint32_t)a, (uint32_t)b, 0), a, b)};
    return product;
}

INLINE int64_t joined(int32_t high, uint32_t low)
{
    const union { halves_t halves; int64_t whole; } same = {{low, high}};
    return same.whole;
}

INLINE int32_t coarsen(int32_t x)
{
    __asm__("mov r0, %B0\n lsl r0\n sbc r0, r0\n cp r0, %C0\n cpc r0, %D0\n breq 1f\n clr %A0\n"
            "mov r0, %C0\n lsl r0\n sbc r0, r0\n cpse r0, %D0\n clr %B0\n"
            "1:"
            : "+r"(x));
    return x;
}

/* Keep the compiler from merging what made x with what uses it, which it does in 32 bits. */
#define AVR_BARRIER(x) __asm__("" : "+d"(x))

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

INLINE int32_t shift_to16(int32_t x, uint8_t count)
{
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
}

INLINE int32_t shift_to_unsigned16(int32_t x, uint8_t count) { return (uint16_t)shift_to16(x, count); }

INLINE int32_t shift_and_clamp16(int32_t x, uint8_t count, int32_t low, int32_t high)
{
    /* Measured from the lower limit, one unsigned comparison tests both. */
    const int32_t least = low * (INT32_C(1) << count);
    const uint32_t span = (uint32_t)(high - low + 1) << count;
    uint32_t above = (uint32_t)x - (uint32_t)least;
    AVR_BARRIER(above);
    if ((uint16_t)span ? above >= span : (uint16_t)top_half((int32_t)above) >= span >> 16) {
        above = (int32_t)(above + (uint32_t)least) < least ? 0 : span - 1;
    }
    AVR_BARRIER(above);
#ifdef __OPTIMIZE__ /* Otherwise every call would carry this case too. */
    if (high - low < 256 && count > 4 && count < 8) { /* A byte is left, so two need moving. */
        uint16_t word = (uint16_t)above;
        AVR_REPEAT(8 - count, "lsl %A0\n rol %B0\n", "+r"(word));
        return (int16_t)((word >> 8) + (uint16_t)low);
    }
#endif
    return (int16_t)((uint16_t)shift_to16((int32_t)above, count) + (uint16_t)low);
}

INLINE int32_t multiply16(int32_t a, int32_t b)
{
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
}

INLINE int32_t multiply_and_round16(int32_t a, int32_t b, uint8_t count)
{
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
}

INLINE int32_t multiply_unsigned16(int32_t a, int32_t b)
{
    int32_t product;
    __asm__("mulsu %B1, %B2\n movw %C0, r0\n mul %A1, %A2\n movw %A0, r0\n"
            "mul %A1, %B2\n add %B0, r0\n adc %C0, r1\n clr r1\n adc %D0, r1\n"
            "mulsu %B1, %A2\n brcc 1f\n dec %D0\n"
            "1: add %B0, r0\n adc %C0, r1\n clr __zero_reg__\n adc %D0, __zero_reg__"
            : "=&r"(product)
            : "a"((int16_t)a), "a"((uint16_t)b));
    return product;
}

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

INLINE uint16_t divide_by_top_half(uint32_t rest, uint32_t by)
{
    /* Long division, with half as many turns as the library's. */
    uint8_t count = 16;
    __asm__("1: lsl %A[rest]\n rol %B[rest]\n rol %C[rest]\n rol %D[rest]\n"
            "   brcs 2f\n"
            "   cp %C[rest], %C[by]\n cpc %D[rest], %D[by]\n"
            "   brlo 3f\n"
            "2: sub %C[rest], %C[by]\n sbc %D[rest], %D[by]\n inc %A[rest]\n"
            "3: dec %[count]\n"
            "   brne 1b\n"
            : [rest] "+&r"(rest), [count] "+&r"(count)
            : [by] "r"(by));
    return (uint16_t)rest;
}
