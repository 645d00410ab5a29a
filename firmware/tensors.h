/* From a sum to a tensor's scale, rounded as LiteRT's reference kernels do. */
#ifdef __GNUC__
#define NOT_INLINED static __attribute__((noinline))
#else
#define NOT_INLINED static
#endif

/* sum * multiplier / 2^31, with a tie rounded upward. `doubled` has the bits of twice the multiplier. */
INLINE int32_t times_multiplier(int32_t sum, int32_t doubled)
{
    const uint32_t high = high_word((uint32_t)sum, (uint32_t)doubled, UINT32_C(0x80000000));
    return (int32_t)(sum < 0 ? high - (uint32_t)doubled : high);
}

#ifndef times_full_multiplier
#define times_full_multiplier times_multiplier /* For one of 2^30 or more. */
#endif

/* x / 2^(shift + 1), with a tie rounded away from zero. That is `upward` where only x > 0 matters. */
INLINE int32_t round_off(int32_t x, int32_t shift, int upward)
{
    return (SHIFT_RIGHT(upward ? x : x + (x >> 31), shift) + 1) >> 1;
}

INLINE int32_t rescale_down(int32_t sum, int32_t doubled, int32_t shift, int upward)
{
    return round_off(times_full_multiplier(sum, doubled), shift, upward);
}

/* The same for any multiplier, over 2^shift. A negative shift comes before the product. */
INLINE int32_t rescale_twice(int32_t sum, int32_t doubled, int32_t shift, int upward)
{
    const int32_t lifted = shift < 0 ? (int32_t)((uint32_t)sum << -shift) : sum;
    const int32_t high = doubled == INT32_MIN ? lifted - (lifted >> 1) : times_multiplier(lifted, doubled);
    return shift > 0 ? round_off(high, shift - 1, upward) : high;
}

/* sum * (whole + part / 2^32) / 2^22, with a tie rounded away from zero. From `top` on, it is past any byte. */
INLINE int32_t rescale_once(int32_t sum, int32_t top, int32_t whole, int32_t part, int upward)
{
    const uint32_t magnitude = sum < 0 ? 0 - (uint32_t)sum : (uint32_t)sum;
    const uint32_t size = magnitude < (uint32_t)top ? magnitude : (uint32_t)top;
    const uint32_t product = size * (uint32_t)whole + high_word(size, (uint32_t)part, 0);
    const int32_t steps = (int32_t)((product + UINT32_C(0x200000)) >> 22);
    return (void)upward, sum < 0 ? -steps : steps;
}
