#define KERNEL static __attribute__((noinline))
#define UNLIKELY(test) __builtin_expect(test, 0)
/* Needs the value now. Left alone, compilers put sums off to the end, and spill their terms. */
#define BARRIER(value) __asm__ volatile("" : "+r"(value))
#define ADD_TO(acc, term) acc += term; BARRIER(acc)
/* As an integer, since the last move along a column ends beyond the matrix. */
#define ADVANCE(p, count) p = (__typeof__(p))((uintptr_t)p + (count) * sizeof *p); BARRIER(p)
#define ASSUME(fact) if (!(fact)) __builtin_unreachable()
#define HALVES(a, b) ((uint32_t)(uint16_t)(a) | (uint32_t)(b) << 16)

typedef uint32_t __attribute__((may_alias)) aliased_t;
typedef int16_t __attribute__((may_alias)) half_t;
INLINE int32_t top_half(const int32_t *weight) { return ((const half_t *)weight)[1]; }
INLINE int is_large(int32_t step) { return (uint32_t)((step >> 23) + 1) > 1; }
INLINE uint32_t squared(int32_t x) { return (uint32_t)x * (uint32_t)x; }

/* Faster forms of the fixed-point helpers. Values seldom saturate, so one test mostly does. */
INLINE int32_t clamp_seldom(int32_t x, int32_t low, int32_t high)
{
#ifdef SATURATE_TO
    if (low == ~high && (high == INT8_MAX || high == INT16_MAX)) {
        if (high == INT8_MAX) SATURATE_TO(8, x); else SATURATE_TO(16, x);
        ASSUME(x >= low && x <= high);
        return x;
    }
#endif
    if (low >= 0 || high <= 0) { /* A limit of zero is met all the time. */
        return clamp32(x, low, high);
    }
    uint32_t above = (uint32_t)x - (uint32_t)low;
    if (UNLIKELY(above > (uint32_t)high - (uint32_t)low)) {
        above = x < 0 ? 0 : (uint32_t)high - (uint32_t)low;
        BARRIER(above);
    }
    return (int32_t)(above + (uint32_t)low);
}
#define clamp32 clamp_seldom

INLINE int32_t coarsen_by_size(int32_t x)
{
    const int32_t excess = (x ^ (x >> 31)) >> 15;
    if (excess != 0) {
        x &= -0x100;
        if (UNLIKELY(excess > 255)) {
            x &= -0x10000;
            BARRIER(x);
        }
    }
    return x;
}
#define coarsen coarsen_by_size
