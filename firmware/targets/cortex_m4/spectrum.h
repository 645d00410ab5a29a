/* The spectrum's loops. An instruction works on both parts of a cell, and a load on two cells. */
#define OF_TWO(instruction, a, b) __extension__({ uint32_t out; __asm__(instruction : "=r"(out) : "r"(a), "r"(b)); out; })
#define PAIRWISE(op, a, b) OF_TWO(#op " %0, %1, %2", a, b)
#define BOTTOMS(a, b) OF_TWO("pkhbt %0, %1, %2, lsl #16", a, b)
#define TOPS(a, b) OF_TWO("pkhtb %0, %2, %1, asr #16", a, b)
#define LOAD_TWO(a, b, at, index) __asm__ volatile("ldrd %0, %1, [%2, %3]" : "=&r"(a), "=&r"(b) : "r"(at), "i"(4 * (index)) : "memory")
#define NEXT_TWIDDLES(a, b, at) __asm__("ldrd %0, %1, [%2], #8" : "=&r"(a), "=&r"(b), "+r"(at))
#define STORE_TWO(a, b, at, index) __asm__ volatile("strd %0, %1, [%2, %3]" : : "r"(a), "r"(b), "r"(at), "i"(4 * (index)) : "memory")
#define STORE_AND_PASS(a, b, at, count) __asm__ volatile("strd %1, %2, [%0], %3" : "+r"(at) : "r"(a), "r"(b), "i"(4 * (count)) : "memory")

/* Here two neighbouring samples share a cell until the first fold, so that they move as a word.
 * The cell after it has those that are half a frame later. */
INLINE int16_t *place_of_pair(frame_t *frame, unsigned position)
{
    return &frame->cells[(position % CELLS & ~1u) + position / CELLS].part[position % 2];
}
#define place_of place_of_pair

/* One comparison orders two pairs of samples, and so saves one of the four. */
#define TAKE_FOUR(i) \
    __asm__ volatile( \
        "ldr %[a], [%[codes], %[from]]\n ldr %[b], [%[codes], %[from] + 4]\n str %[a], [%[to], %[at]]\n str %[b], [%[to], %[at] + 8]\n" \
        "ssub16 %[less], %[a], %[b]\n sel %[less], %[b], %[a]\n sel %[a], %[a], %[b]\n" \
        "ssub16 %[b], %[less], %[lows]\n sel %[lows], %[lows], %[less]\n" \
        "ssub16 %[b], %[a], %[highs]\n sel %[highs], %[a], %[highs]" \
        : [lows] "+&r"(lows), [highs] "+&r"(highs), [a] "=&l"(a), [b] "=&l"(b), [less] "=&r"(less) \
        : [codes] "l"(codes), [to] "l"(to), [from] "n"(8 * (i)), [at] "n"(16 * (i)) : "memory")

INLINE void take_samples_m4(frame_t *frame, int16_t *to, const int16_t *codes, unsigned count)
{
    while (count > 0) {
        int lowest = frame->lowest, highest = frame->highest;
        const int is_odd = (uintptr_t)to & 2;
        if (CHANNELS == 1 && count >= 16 && !is_odd) {
            uint32_t lows = BOTTOMS(lowest, lowest), highs = BOTTOMS(highest, highest), a, b, less;
            REPEAT(to, 2 * (count & ~15u), 32, FOUR_TIMES(TAKE_FOUR, 0); codes += 16)
            lowest = (int)min32((int16_t)lows, (int32_t)lows >> 16), highest = (int)max32((int16_t)highs, (int32_t)highs >> 16);
            count &= 15;
        } else {
            TAKE_ONE(0)
            to += 1 + is_odd, codes += CHANNELS, count--;
        }
        frame->lowest = (int16_t)lowest, frame->highest = (int16_t)highest;
    }
}
#undef take_samples
#define take_samples take_samples_m4

/* x and y become half of their sums and half of their differences. */
#define HALVE(x, y) y = PAIRWISE(shsub16, x, y), x = PAIRWISE(ssub16, x, y)
#define TRANSPOSE(a, b) { const uint32_t bottoms = BOTTOMS(a, b); b = TOPS(a, b), a = bottoms; }
#define ADD_AND_SUBTRACT(x, y) { const uint32_t sums = x + y; y = PAIRWISE(ssub16, x, y), x = sums; }
#define ALL_FOUR(step, a, b, c, d) a = step(a), b = step(b), c = step(c), d = step(d)
#define SHIFTED_UP(x) (PAIRWISE(ssub16, x, lows) << gain)
#define HALF_RISE(x) PAIRWISE(shsub16, x, lows)
#define HALF(x) PAIRWISE(uhadd16, x, 0)
#define SCALE_UP(...) ALL_FOUR(SHIFTED_UP, __VA_ARGS__)
#define SCALE_DOWN(...) ALL_FOUR(HALF_RISE, __VA_ARGS__); if (gain < -1) ALL_FOUR(HALF, __VA_ARGS__)
#define UPPER (CELLS < 512 ? CELLS / 2 : 0) /* A load reaches only 255 cells. */

/* Two folds, of two cells and of the two that are half a block on. It stores the first's differences. */
#define FOLD_TWICE(scale, at, sums, differences) \
    { \
        cell_t *const upper = cell + CELLS / 2 - UPPER; \
        uint32_t re, im; \
        LOAD_TWO(sums, re, cell, at); LOAD_TWO(differences, im, upper, UPPER + at); \
        scale(sums, re, differences, im); \
        ADD_AND_SUBTRACT(sums, re) ADD_AND_SUBTRACT(differences, im) TRANSPOSE(re, im) \
        STORE_TWO(re, im, upper, UPPER + at); \
        HALVE(sums, differences); \
    }
#define FIRST_FOLDS(scale) \
    do { \
        uint32_t a, b, c, d; \
        FOLD_TWICE(scale, 0, a, b) FOLD_TWICE(scale, CELLS / 4, c, d) TRANSPOSE(a, c) TRANSPOSE(b, d) \
        STORE_TWO(b, d, cell, CELLS / 4); STORE_AND_PASS(a, c, cell, 2); \
    } while (cell != cells + CELLS / 4)
#define HALVE_CELLS(a, b) TRANSPOSE(a, b) HALVE(a, b);

static __attribute__((noinline)) void fold_m4(cell_t *cells, int lowest, int gain)
{
    const uint32_t lows = BOTTOMS(lowest, lowest);
    cell_t *cell = cells;
    if (gain >= 0) FIRST_FOLDS(SCALE_UP); else FIRST_FOLDS(SCALE_DOWN);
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
        __asm__ volatile("smusd %2, %1, %3\n smuadx %1, %1, %3\n lsls %1, %1, #8\n pkhtb %1, %1, %2, asr #8\n" \
                         "shsub16 %1, %0, %1\n ssub16 %0, %0, %1" : "+r"(a), "+r"(b), "=&r"(re) : "r"(w) : "cc"); \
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
