INLINE int32_t add_checking(int32_t a, int32_t b)
{
    int32_t sum;
    __asm__(".syntax unified\n adds %0, %1, %2\n bvc 1f\n"
            "asrs %0, #31\n lsrs %0, #1\n bcs 1f\n movs %0, #1\n lsls %0, #31\n 1:"
            : "=l"(sum) : "l"(a), "l"(b) : "cc");
    return sum;
}
#define add_saturating add_checking

#define ASSEMBLY static __attribute__((naked, noinline, used))
#define PASSED __attribute__((unused))
