#ifdef __GNUC__
#define NOT_INLINE static __attribute__((noinline, unused))
#else
#define NOT_INLINE static
#endif

typedef uint_fast8_t small_t;

/* A wide_t is a signed number of 64 bits. wide_add16 and wide_add32 add a * b to one. */
#ifdef NEUROGEN_AVR
/* avr-gcc calls its library for all that it does to an int64_t. */
typedef struct {
    uint32_t bottom, top;
} wide_t;

INLINE wide_t wide_of(uint32_t bottom, uint32_t top)
{
    const wide_t x = {bottom, top};
    return x;
}

INLINE uint32_t bottom_word(wide_t x) { return x.bottom; }
INLINE uint32_t top_word(wide_t x) { return x.top; }
#else
typedef int64_t wide_t;
INLINE wide_t wide_of(uint32_t bottom, uint32_t top) { return (int64_t)((uint64_t)top << 32 | bottom); }
INLINE uint32_t bottom_word(wide_t x) { return (uint32_t)x; }
INLINE uint32_t top_word(wide_t x) { return (uint32_t)(x >> 32); }

INLINE wide_t wide_add16(wide_t sum, int32_t a, int16_t b)
{
#ifdef NEUROGEN_SHORT_MULTIPLY
    const int32_t above16 = (a >> 16) * b + (((a & 0xFFFF) * b) >> 16);
    return sum + wide_of((uint32_t)a * (uint32_t)b, (uint32_t)(above16 >> 16));
#else
    return sum + (int64_t)a * b;
#endif
}
#endif

INLINE wide_t wide_add(wide_t a, wide_t b)
{
#ifdef NEUROGEN_AVR
    const uint32_t bottom = a.bottom + b.bottom;
    return wide_of(bottom, a.top + b.top + (bottom < a.bottom));
#else
    return a + b;
#endif
}

INLINE wide_t wide_add32(wide_t sum, int32_t a, int32_t b)
{
    const int64_t product = (int64_t)a * b;
    return wide_add(sum, wide_of((uint32_t)product, (uint32_t)(product >> 32)));
}

INLINE wide_t wide_power(small_t n) { return n < 32 ? wide_of(UINT32_C(1) << n, 0) : wide_of(0, UINT32_C(1) << (n - 32)); }

/* 0 if an int32_t holds x. */
INLINE uint32_t beyond_a_word(wide_t x) { return top_word(x) + (bottom_word(x) >> 31); }

/* Shifts every number right, until an int32_t holds them all. Returns by how much. */
NOT_INLINE small_t shorten(wide_t *numbers, small_t count)
{
    uint32_t sizes = 0; /* Each without its lowest 31 bits. */
    small_t dropped = 0;
    for (small_t i = 0; i < count; i++) {
        const int32_t above = (int32_t)(top_word(numbers[i]) << 1 | bottom_word(numbers[i]) >> 31);
        sizes |= (uint32_t)(above < 0 ? ~above : above);
    }
    for (; sizes != 0; sizes >>= 1) {
        dropped++;
    }
    for (small_t i = 0; i < count; i++) {
        numbers[i] = wide_of(bottom_word(numbers[i]) >> dropped | top_word(numbers[i]) << (32 - dropped), 0);
    }
    return dropped;
}

/* mantissa / 2^(30 + halvings) */
typedef struct {
    int32_t mantissa;
    small_t halvings;
} root_t;

/* 1 / sqrt(1 + x), a little low, or 0 for a negative x. It has `bits` - `dropped` fraction bits; `bits` is even. */
INLINE root_t inverse_root(wide_t x, small_t bits, small_t dropped)
{
    root_t root = {0, 0};
    if ((int32_t)top_word(x) < 0) {
        return root;
    }
    const small_t fraction = (small_t)(bits - dropped / 2 * 2);
    const wide_t sum = dropped == 0 ? wide_add(x, wide_power(bits))
        : wide_add(dropped % 2 ? wide_add(x, x) : x, wide_power(fraction));
    uint32_t leading = top_word(sum), rest = bottom_word(sum);
    small_t length = 64;
    if (leading == 0) {
        leading = rest;
        rest = 0;
        length = 32;
    }
#ifdef NEUROGEN_COUNTS_ZEROS
    const small_t zeros = (small_t)__builtin_clz(leading) & 30;
    leading = leading << zeros | rest >> 1 >> (31 - zeros);
    length = (small_t)(length - zeros);
#else
    for (; leading < UINT32_C(0x1000000); rest <<= 8, length = (small_t)(length - 8)) {
        leading = leading << 8 | rest >> 24;
    }
    for (; leading < UINT32_C(0x40000000); rest <<= 2, length = (small_t)(length - 2)) {
        leading = leading << 2 | (uint8_t)(rest >> 24) >> 6;
    }
#endif
    /* It is now from 1/4 to 1. A straight line is within 9%, and each of Newton's steps squares that. */
    uint32_t y = UINT32_C(2289217569) - high_word(leading, UINT32_C(1307817542), 0);
    UNROLLED for (small_t step = 0; step < 3; step++) {
        y = high_word(y, UINT32_C(0x30000000) - high_word(leading, high_word(y, y, 0), 0), 0) << 3;
    }
    root.mantissa = (int32_t)(y - 16);
    root.halvings = (small_t)(length - fraction) / 2;
    return root;
}

/* x * 2^power, rounded down and saturating, for an x that is not negative and a power under 32. */
INLINE int32_t times_power(int32_t x, int power)
{
    if (power <= 0) {
        return shift_right32(x, (uint8_t)-power);
    }
    return x > (INT32_MAX >> power) ? INT32_MAX : x << power;
}

/* Each square loses its lowest `shift` bits. */
NOT_INLINE int32_t sum_of_squares(const int16_t *x, small_t count, uint8_t shift)
{
    int32_t sum = 0;
    for (small_t i = 0; i < count; i++) {
        sum += shift_right32(multiply16(x[i], x[i]), shift);
    }
    return sum;
}

/* x * 2^bits, saturating. */
INLINE int32_t scaled_up(int32_t x, uint8_t bits)
{
    return clamp32(x, INT32_MIN >> bits, INT32_MAX >> bits) * (INT32_C(1) << bits);
}
