INLINE int32_t add_checking(int32_t a, int32_t b)
{
    int32_t sum = (int32_t)((uint32_t)a + (uint32_t)b);
    if (UNLIKELY((sum < a) != (b < 0))) {
        sum = b < 0 ? INT32_MIN : INT32_MAX;
    }
    return sum;
}
#define add_saturating add_checking

/* Each weight may wrap. A change is at most 2^30, so one that ends within 2^30 of zero has not. */
#define NUDGE(weight, change) \
    weight = (int32_t)((uint32_t)weight + (uint32_t)(change)); far |= (uint32_t)weight + 0x40000000; BARRIER(far)
