/* The spectrum's loops. An instruction works on both parts of a cell, and a load on two cells. */
#define OF_TWO(instruction, a, b) __extension__({ uint32_t out; __asm__(instruction : "=r"(out) : "r"(a), "r"(b)); out; })
#define PAIRWISE(op, a, b) OF_TWO(#op " %0, %1, %2", a, b)
#define BOTTOMS(a, b) OF_TWO("pkhbt %0, %1, %2, lsl #16", a, b)
#define TOPS(a, b) OF_TWO("pkhtb %0, %2, %1, asr #16", a, b)
#define LOAD_TWO(a, b, at, index) __asm__ volatile("ldrd %0, %1, [%2, %3]" : "=&r"(a), "=&r"(b) : "r"(at), "i"(4 * (index)) : "memory")
#define NEXT_TWIDDLES(a, b, at) __asm__("ldrd %0, %1, [%2], #8" : "=&r"(a), "=&r"(b), "+r"(at))
#define STORE_TWO(a, b, at, index) __asm__ volatile("strd %0, %1, [%2, %3]" : : "r"(a), "r"(b), "r"(at), "i"(4 * (index)) : "memory")
#define STORE_AND_PASS(a, b, at, count) __asm__ volatile("strd %1, %2, [%0], %3" : "+r"(at) : "r"(a), "r"(b), "i"(4 * (count)) : "memory")

/* Four samples. One comparison orders two pairs, and so saves one of the four. */
#define TAKE_FOUR(i) \
    __asm__ volatile( \
        "ldr %[a], [%[codes], %[from]]\n ldr %[b], [%[codes], %[from] + 4]\n" \
        "strh %[a], [%[to], %[at]]\n lsr %[less], %[a], #16\n strh %[less], [%[to], %[at] + 4]\n" \
        "strh %[b], [%[to], %[at] + 8]\n lsr %[less], %[b], #16\n strh %[less], [%[to], %[at] + 12]\n" \
        "ssub16 %[less], %[a], %[b]\n sel %[less], %[b], %[a]\n sel %[a], %[a], %[b]\n" \
        "ssub16 %[b], %[less], %[lows]\n sel %[lows], %[lows], %[less]\n" \
        "ssub16 %[b], %[a], %[highs]\n sel %[highs], %[a], %[highs]" \
        : [lows] "+&r"(lows), [highs] "+&r"(highs), [a] "=&l"(a), [b] "=&l"(b), [less] "=&l"(less) \
        : [codes] "l"(codes), [to] "l"(to), [from] "n"(8 * (i)), [at] "n"(16 * (i)) : "memory")

INLINE void take_samples_m4(frame_t *frame, int16_t *to, const int16_t *codes, unsigned count)
{
    if (CHANNELS == 1 && count >= 16) {
        uint32_t lows = BOTTOMS(frame->lowest, frame->lowest), highs = BOTTOMS(frame->highest, frame->highest), a, b, less;
        REPEAT(to, 2 * (count & ~15u), 32, FOUR_TIMES(TAKE_FOUR, 0); codes += 16)
        frame->lowest = (int16_t)min32((int16_t)lows, (int32_t)lows >> 16);
        frame->highest = (int16_t)max32((int16_t)highs, (int32_t)highs >> 16);
        count &= 15;
    }
    int lowest = frame->lowest, highest = frame->highest;
    if (count > 0) REPEAT(to, 2 * count, 2, TAKE_ONE(0) codes += CHANNELS)
    frame->lowest = (int16_t)lowest, frame->highest = (int16_t)highest;
}
#undef take_samples
#define take_samples take_samples_m4

/* From the first parts of two cells and their second parts, half of each sum and each difference. */
#define HALVE(sums, differences, firsts, seconds) \
    { const uint32_t x = firsts; differences = PAIRWISE(shsub16, x, seconds); sums = PAIRWISE(ssub16, x, differences); }
#define HALVE_CELLS(a, b) HALVE(a, b, BOTTOMS(a, b), TOPS(a, b))

/* The first fold of two cells, whose parts are scaled by `prepare` and then by `factor`. It leaves
 * their sums in x and y, and their differences in `out`, by `pack`. */
#define SCALE(x, y, out, prepare, pack) \
    { \
        x = prepare(x), y = prepare(y); \
        out = pack(PAIRWISE(smusd, x, factor), PAIRWISE(smusd, y, factor)); \
        __asm__ volatile("smlad %0, %0, %2, %3\n smlad %1, %1, %2, %3" : "+&r"(x), "+r"(y) : "r"(factor), "r"(excess)); \
    }
/* The first two folds. */
#define FOLD_TWICE(prepare, pack) \
    do { \
        uint32_t a, b, c, d, e, f, g, h, low, high; \
        cell_t *const upper = cell + CELLS / 2 - UPPER(0); \
        LOAD_TWO(a, e, cell, 0); LOAD_TWO(c, g, upper, UPPER(0)); \
        SCALE(a, c, low, prepare, pack) SCALE(e, g, high, prepare, pack) \
        STORE_TWO(low, high, upper, UPPER(0)); \
        LOAD_TWO(b, f, cell, CELLS / 4); LOAD_TWO(d, h, upper, UPPER(CELLS / 4)); \
        SCALE(b, d, low, prepare, pack) \
        HALVE(a, b, pack(a, b), pack(c, d)) \
        SCALE(f, h, high, prepare, pack) \
        HALVE(e, f, pack(e, f), pack(g, h)) \
        STORE_TWO(low, high, upper, UPPER(CELLS / 4)); STORE_TWO(b, f, cell, CELLS / 4); STORE_AND_PASS(a, e, cell, 2); \
    } while (cell != end)
#define UPPER(at) (CELLS < 512 ? (at) + CELLS / 2 : (at)) /* A load reaches 255 cells. */
#define AS_IT_IS(x) x
#define INVERTED(x) PAIRWISE(bic, mask, x)

/* To shift down, it drops the low bits and takes a product's top half. The factor may then be 2^15,
 * which fits only if it is negative, and so the samples are inverted too. */
static __attribute__((noinline)) void fold_m4(cell_t *cells, int lowest, int gain)
{
    cell_t *cell = cells, *const end = cells + CELLS / 4;
    if (gain >= 0) {
        const uint32_t factor = 0x10001u << gain, excess = (uint32_t)(-2 * lowest) << gain;
        FOLD_TWICE(AS_IT_IS, BOTTOMS);
    } else {
        const uint32_t mask = gain == -1 ? ~0x10001u : ~0x30003u, factor = gain == -1 ? 0x80008000 : 0xC000C000;
        const uint32_t excess = (uint32_t)(-2 * ((lowest >> -gain) + 1)) << 16;
        FOLD_TWICE(INVERTED, TOPS);
    }
    for (int half = CELLS / 8; half > 1; half /= 2) {
        cell_t *lower = cells, *upper = cells + half;
        do {
            uint32_t a, b, c, d;
            LOAD_TWO(a, c, lower, 0); LOAD_TWO(b, d, upper, 0);
            HALVE_CELLS(a, b) HALVE_CELLS(c, d)
            STORE_AND_PASS(a, c, lower, 2); STORE_AND_PASS(b, d, upper, 2);
        } while (lower != cells + half);
    }
    HALVE_CELLS(cells[0].word, cells[1].word)
}
#undef fold
#define fold fold_m4

#define BUTTERFLY(a, b, w) \
    { \
        uint32_t re; \
        __asm__ volatile("smusd %2, %1, %3\n smuadx %1, %1, %3\n lsl %1, %1, #8\n pkhtb %1, %1, %2, asr #8\n" \
                         "shsub16 %1, %0, %1\n ssub16 %0, %0, %1" : "+r"(a), "+r"(b), "=&r"(re) : "r"(w)); \
    }
INLINE uint32_t mirror(uint32_t bin) { return 2u * (uint16_t)bin - bin; }

static __attribute__((noinline, unused)) void split_first_block(cell_t *lower, int half)
{
    cell_t *upper = lower + half, *const end = upper;
    do {
        uint32_t a, b, c, d;
        LOAD_TWO(a, c, lower, 0); LOAD_TWO(b, d, upper, 0);
        BUTTERFLY(a, b, twiddles[1].word) BUTTERFLY(c, d, twiddles[1].word)
        STORE_AND_PASS(a, c, lower, 2); STORE_AND_PASS(b, d, upper, 2);
    } while (lower != end);
}

/* Two levels at once: block 1 of the finer, and then each block of the coarser with its halves.
 * The count of blocks stays in memory, since the inner loop needs every register. */
#define TWO_LEVELS(quarter) \
    { \
        uint32_t a, b, c, d, e, f, g, h, low, high; \
        cell_t *cell = cells + 4 * quarter; \
        volatile int block = 1; \
        split_first_block(cells + 2 * quarter, quarter); \
        for (int j = 1; j < CELLS / 4 / quarter; j = block, cell += 3 * quarter) { \
            const uint32_t w = twiddles[j].word; \
            LOAD_TWO(low, high, twiddles + 2 * j, 0); \
            block = j + 1; \
            const cell_t *const end = cell + quarter; \
            do { \
                LOAD_TWO(a, e, cell, 0); LOAD_TWO(c, g, cell, 2 * quarter); \
                BUTTERFLY(a, c, w) BUTTERFLY(e, g, w) \
                LOAD_TWO(b, f, cell, quarter); LOAD_TWO(d, h, cell, 3 * quarter); \
                BUTTERFLY(b, d, w) BUTTERFLY(f, h, w) \
                BUTTERFLY(c, d, high) BUTTERFLY(g, h, high) \
                STORE_TWO(c, g, cell, 2 * quarter); STORE_TWO(d, h, cell, 3 * quarter); \
                BUTTERFLY(a, b, low) BUTTERFLY(e, f, low) \
                STORE_TWO(b, f, cell, quarter); STORE_AND_PASS(a, e, cell, 2); \
            } while (cell != end); \
        } \
    }

static __attribute__((noinline)) void butterflies_m4(cell_t *cells)
{
    if (CELLS >= 256) TWO_LEVELS(64)
    if (CELLS >= 64) TWO_LEVELS(16)
    if (CELLS >= 16) TWO_LEVELS(4)
    uint32_t a = cells[2].word, b = cells[3].word, c, d, low, high;
    BUTTERFLY(a, b, twiddles[1].word)
    STORE_TWO(a, mirror(b), cells, 2);
    const cell_t *parent = twiddles + 1, *children = twiddles + 2;
    cell_t *cell = cells + 4;
    do {
        const uint32_t w = parent++->word;
        LOAD_TWO(a, b, cell, 0); LOAD_TWO(c, d, cell, 2);
        NEXT_TWIDDLES(low, high, children);
        BUTTERFLY(a, c, w) BUTTERFLY(b, d, w) BUTTERFLY(a, b, low) BUTTERFLY(c, d, high)
        STORE_TWO(c, mirror(d), cell, 2); STORE_AND_PASS(a, mirror(b), cell, 4);
    } while (cell != cells + CELLS);
}
#undef butterflies
#define butterflies butterflies_m4

#define WINDOWED_POWER "shadd16 %[below], %[below], %[above]\n ssub16 %[below], %[here], %[below]\n smlad %[total], %[below], %[below], %[total]\n"
#define ADD_POWER_AT(i) \
    __asm__ volatile("ldr %[above], [%[cells], %[offset]]\n" WINDOWED_POWER "str %[total], [%[cells], %[offset]]" \
        : [above] "=&r"(above), [below] "+&r"(below), [total] "+&r"(total) \
        : [cells] "r"(cells), [offset] "r"((unsigned)offsets[i]), [here] "r"(here) : "memory"); \
    below = here, here = above

INLINE void total_powers_m4(cell_t *cells)
{
    const uint16_t *offsets = bin_offsets;
    uint32_t below = 0, here = 0, above, total = 0;
    REPEAT(offsets, CELLS, 8, EIGHT_TIMES(ADD_POWER_AT, 0))
}
#undef total_powers
#define total_powers total_powers_m4
