typedef uint32_t __attribute__((may_alias, aligned(1))) unaligned_t;
INLINE uint32_t word_at(const void *at) { return *(const unaligned_t *)at; }

INLINE int32_t interpolate_widely(const int16_t *table, int32_t position, uint8_t gap)
{
    const int16_t *entry = &table[position >> gap];
    const int32_t beyond = position & ((1 << gap) - 1);
    int32_t value = 1 << (gap - 1);
    const uint32_t both = word_at(entry);
    __asm__("smlabb %0, %1, %2, %3" : "=r"(value) : "r"((both >> 16) - both), "r"(beyond), "r"(value));
    return (int16_t)(both + (uint32_t)(value >> gap));
}
#define interpolate16 interpolate_widely

INLINE int32_t add_checking(int32_t a, int32_t b)
{
    int32_t sum;
    __asm__("qadd %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    return sum;
}
#define add_saturating add_checking

INLINE int32_t multiply_high_at_once(int32_t a, int32_t b)
{
    int32_t product;
    __asm__("smmulr %0, %1, %2" : "=r"(product) : "r"(a), "r"(b));
    return product;
}
#define multiply_high multiply_high_at_once
#define multiply_high_here multiply_high_at_once

/* The weights of two neurons, a and b, for two inputs. As 16 bits, a stacked pair is a + 256 b. */
#define BYTES(a0, b0, a1, b1) HALVES((uint8_t)(a0) + (b0) * 256, (uint8_t)(a1) + (b1) * 256)
#define STACKED(a0, b0, a1, b1) HALVES((a0) + (b0) * 256, (a1) + (b1) * 256)

#define MULTIPLY_ADD(op, acc, a, b) __asm__ volatile(#op " %0, %1, %2, %3" : "=r"(acc) : "r"(a), "r"(b), "r"(acc))
/* The terms of two weights that are neighbours, and so can share a load. */
#define TWO_HALVES(acc0, acc1, x, at) \
    { const uint32_t both = word_at(at); MULTIPLY_ADD(smlawb, acc0, x, both); MULTIPLY_ADD(smlawt, acc1, x, both); }
#define TWO_WORDS(acc0, x0, w0, acc1, x1, w1) \
    { int32_t a = w0, b = w1; __asm__("" : "+r"(a), "+r"(b)); MULTIPLY_ADD(smlawt, acc0, x0, a); MULTIPLY_ADD(smlawt, acc1, x1, b); }
#define EXTEND(op, word, by) __extension__({ uint32_t pair; __asm__(#op " %0, %1, ror #" #by : "=r"(pair) : "r"(word)); pair; })
#define NEXT_TWO(a, b, p) \
    __asm__("ldrd %0, %1, [%2], #8" : "=&r"(a), "=&r"(b), "+r"(p) : "m"(*(const uint32_t(*)[2])p))

/* Add to a weight the product of a step's mantissa and the bottom or top half of a pair of inputs. */
#define EXACT(weight, side) "smulb" #side " %[t], %[m], %[pair]\n qadd " #weight ", " #weight ", %[t]\n"
#define ROUNDED(weight, side) \
    "smlab" #side " %[t], %[m], %[pair], %[half]\n asr %[t], %[t], #8\n qadd " #weight ", " #weight ", %[t]\n"

/* Update four weights, or one, by a `change` that is EXACT or ROUNDED. */
#define NUDGE_4(changes) "ldm %[w], {r4, r5, r6, r8}\n" changes "stm %[w]!, {r4, r5, r6, r8}\n"
#define NUDGE_4_HALVES(change) NUDGE_4("ldr %[pair], [%[x]], #4\n" change(r4, b) change(r5, t) \
    "ldr %[pair], [%[x]], #4\n" change(r6, b) change(r8, t))
#define NUDGE_4_BYTES(change, extend) NUDGE_4("ldr %[pair], [%[x]]\n" #extend " %[pair], %[pair], ror #0\n" change(r4, b) change(r6, t) \
    "ldr %[pair], [%[x]], #4\n" #extend " %[pair], %[pair], ror #8\n" change(r5, b) change(r8, t))
#define NUDGE_ONE(change, load, bytes) "ldr r4, [%[w]]\n" #load " %[pair], [%[x]], #" #bytes "\n" change(r4, b) "str r4, [%[w]], #4\n"
