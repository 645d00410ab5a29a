#if defined(__GNUC__) && !defined(NEUROGEN_PORTABLE)
#define NOINLINE __attribute__((noinline))
#define VALUE_BARRIER(x) __asm__("" : "+r"(x)) /* Keeps the compiler from working it out again. */
#define RARELY(test) __builtin_expect(test, 0)
#else
#define NOINLINE
#define VALUE_BARRIER(x) (void)(x)
#define RARELY(test) (test)
#endif

/* These CPUs reach only a short way from a pointer. Have them address fields from the weights' end. */
#if defined(NEUROGEN_AVR) || defined(NEUROGEN_CORTEX_M0)
#define REBASE(type, self) \
    char *base = (char *)self + sizeof self->weights; \
    VALUE_BARRIER(base); \
    self = (type *)(void *)(base - sizeof self->weights)
#else
#define REBASE(type, self) (void)0
#endif

/* With both values in registers at once, a Cortex-M4 moves them by one instruction. */
#ifdef NEUROGEN_CORTEX_M4
#define TOGETHER(a, b) __asm__("" : "+r"(a), "+r"(b))
#else
#define TOGETHER(a, b) (void)0
#endif

/* Two ways to the same value. Only RISC-V has the registers to keep one through the pass. */
#ifdef NEUROGEN_RISCV
#define KEPT_OR_READ(kept, read) (kept)
#else
#define KEPT_OR_READ(kept, read) (read)
#endif

/* For what is known to fit 16 bits. That halves an AVR's work, and would only add to another CPU's. */
#ifdef NEUROGEN_AVR
#define SHORT(x) (int16_t)(x)
#else
#define SHORT(x) (x)
#endif

#define HALF(bits) (INT32_C(1) << ((bits) - 1))
#ifdef NEUROGEN_PORTABLE
#define SATURATE(x, bits) x = clamp32(x, -HALF(bits), HALF(bits) - 1)
#elif defined(__ARM_FEATURE_SAT)
#define SATURATE(x, bits) __asm__("ssat %0, #" #bits ", %0" : "+r"(x) : : "cc")
#else
#define SATURATE(x, bits) if (RARELY(((uint32_t)(x) + HALF(bits)) >> (bits) != 0)) x = x < 0 ? -HALF(bits) : HALF(bits) - 1
#endif

#if defined(NEUROGEN_PORTABLE) || defined(__ARM_FEATURE_SAT)
INLINE int32_t saturated(int32_t x)
{
    SATURATE(x, 16);
    return x;
}
#else
INLINE int16_t saturated(int32_t x) { return RARELY((int16_t)x != x) ? (int16_t)(x >> 31 ^ INT16_MAX) : (int16_t)x; }
#endif

/* Shifts a positive x left until its top bit is set, and returns how far. */
INLINE int normalise(uint32_t *x)
{
#ifdef NEUROGEN_COUNTS_ZEROS
    const int zeros = __builtin_clz(*x);
    *x <<= zeros;
#else
    int zeros = 0;
    if (*x >> 16 == 0) { *x <<= 16; zeros += 16; }
    if ((uint8_t)(*x >> 24) == 0) { *x <<= 8; zeros += 8; }
    if ((uint8_t)(*x >> 24) >> 4 == 0) { *x <<= 4; zeros += 4; }
    if ((uint8_t)(*x >> 24) >> 6 == 0) { *x <<= 2; zeros += 2; }
    if ((uint8_t)(*x >> 24) >> 7 == 0) { *x <<= 1; zeros += 1; }
#endif
    return zeros;
}
