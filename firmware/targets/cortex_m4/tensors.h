#define ASSEMBLY static __attribute__((naked, noinline, used))
#define PASSED __attribute__((unused))

/* Read as signed, `doubled` is 2^32 too little, which adding the sum makes up for. */
INLINE int32_t times_multiplier_at_once(int32_t sum, int32_t doubled)
{
    int32_t product;
    __asm__("smmlar %0, %1, %2, %1" : "=r"(product) : "r"(sum), "r"(doubled));
    return product;
}
#define times_full_multiplier times_multiplier_at_once
