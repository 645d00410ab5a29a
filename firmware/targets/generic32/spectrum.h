/* The spectrum's loops, unrolled. */
#define TWICE(step, at) step(at); step((at) + 1)
#define FOUR_TIMES(step, at) TWICE(step, at); TWICE(step, (at) + 2)
#define EIGHT_TIMES(step, at) FOUR_TIMES(step, at); FOUR_TIMES(step, (at) + 4)
/* Keeps the compiler from mixing the steps, and so from running out of registers. */
#define IN_ORDER() __asm__ volatile("" : : : "memory")
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))
/* Runs `step` once or more, until `pointer` has moved on by `count`. */
#define REPEAT(pointer, count, stride, step) \
    { \
        const void *const end = pointer + (count); \
        do { step; pointer += stride; } while (pointer != end); \
    }

#define WIDEN(low, high) \
    if (low < lowest) { lowest = low; OPAQUE(lowest); } \
    if (high > highest) { highest = high; OPAQUE(highest); } \
    IN_ORDER()
#define TAKE_ONE(i) { const int x = to[2 * (i)] = codes[(i) * CHANNELS]; WIDEN(x, x); }
#ifdef NEUROGEN_CORTEX_M0 /* Where a test takes two instructions, it pays to order a pair first. */
#define TAKE_TWO(i) \
    { \
        const int x = to[4 * (i)] = codes[2 * (i) * CHANNELS], y = to[4 * (i) + 2] = codes[(2 * (i) + 1) * CHANNELS]; \
        if (x < y) { WIDEN(x, y); } else { WIDEN(y, x); } \
    }
#else
#define TAKE_TWO(i) TAKE_ONE(2 * (i)) TAKE_ONE(2 * (i) + 1)
#endif

INLINE void take_samples_unrolled(frame_t *frame, int16_t *to, const int16_t *codes, unsigned count)
{
    int lowest = frame->lowest, highest = frame->highest;
    if (count >= 16) REPEAT(to, 2 * (count & ~15u), 32, EIGHT_TIMES(TAKE_TWO, 0); codes += 16 * CHANNELS)
    if (count & 15) REPEAT(to, 2 * (count & 15), 2, TAKE_ONE(0) codes += CHANNELS)
    frame->lowest = (int16_t)lowest, frame->highest = (int16_t)highest;
}
#define take_samples take_samples_unrolled

/* A part at a time, which takes fewer registers. */
#define HALVE_AT(i) \
    { \
        const folded_t first = halve_parts(lower + (i)); \
        lower[i].part[0] = (int16_t)first.sum; \
        IN_ORDER(); \
        const folded_t second = halve_parts(upper + (i)); \
        upper[i].part[0] = (int16_t)first.difference; \
        lower[i].part[1] = (int16_t)second.sum, upper[i].part[1] = (int16_t)second.difference; \
        IN_ORDER(); \
    }

INLINE void fold_from(cell_t *cells, int half)
{
    for (; half > 1; half /= 2) {
        cell_t *lower = cells, *upper = cells + half;
        REPEAT(lower, half, 2, OPAQUE(upper); TWICE(HALVE_AT, 0); upper += 2)
    }
    if (half == 1) {
        cell_t *const lower = cells, *const upper = cells + 1;
        HALVE_AT(0)
    }
}

INLINE int shifted(int x, int gain) { return gain < 0 ? x >> -gain : (int)((unsigned)x << gain); }
INLINE folded_t shift_parts(const cell_t *cell, int gain) { return folded(shifted(cell->part[0], gain), shifted(cell->part[1], gain)); }

/* The first two folds. `excess` is left in each sum until the end, since differences do not see it. */
INLINE void fold_twice_at(cell_t *cell, int excess, int gain)
{
    cell_t *const b = cell + CELLS / 4, *const c = cell + CELLS / 2, *const d = c + CELLS / 4;
    const folded_t of_a = shift_parts(cell, gain), of_c = shift_parts(c, gain);
    folded_t first = halved(of_a.sum, of_c.sum);
    c->part[0] = (int16_t)of_a.difference, c->part[1] = (int16_t)of_c.difference;
    IN_ORDER();
    const folded_t of_b = shift_parts(b, gain), of_d = shift_parts(d, gain);
    folded_t second = halved(of_b.sum, of_d.sum);
    d->part[0] = (int16_t)of_b.difference, d->part[1] = (int16_t)of_d.difference;
    first.sum -= excess, second.sum -= excess;
    put_folded(cell, b, first, second);
}

INLINE void fold_unrolled(cell_t *cells, int lowest, int gain)
{
    const int excess = 2 * shifted(lowest, gain);
    cell_t *cell = cells;
    if (gain < 0) { /* The same loop twice, so that each knows which way it shifts. */
        REPEAT(cell, CELLS / 4, 1, fold_twice_at(cell, excess, gain))
    } else {
        REPEAT(cell, CELLS / 4, 1, fold_twice_at(cell, excess, gain))
    }
    fold_from(cells, CELLS / 8);
}
#define fold fold_unrolled

INLINE void total_powers_unrolled(cell_t *cells)
{
    walk_t walk = {{0, 0}, {0, 0}, 0};
    const uint16_t *offsets = bin_offsets;
#define ADD_POWER(i) add_power(&walk, cell_at(cells, offsets + (i))); IN_ORDER()
    REPEAT(offsets, CELLS, 8, EIGHT_TIMES(ADD_POWER, 0))
}
#define total_powers total_powers_unrolled

/* Two levels at once: block j, whose quarters have `quarter` cells, and then its two halves. */
INLINE void four_butterflies_at(cell_t *cell, int quarter, complex_t w, complex_t low, complex_t high)
{
    complex_t a = get_complex(cell), c = get_complex(cell + 2 * quarter);
    butterfly(&a, &c, w);
    complex_t b = get_complex(cell + quarter), d = get_complex(cell + 3 * quarter);
    butterfly(&b, &d, w);
    butterfly(&a, &b, low);
    put_complex(cell, a, 0), put_complex(cell + quarter, b, quarter == 1);
    butterfly(&c, &d, high);
    put_complex(cell + 2 * quarter, c, 0), put_complex(cell + 3 * quarter, d, quarter == 1);
}

INLINE void two_levels(cell_t *cells, int quarter)
{
    const cell_t *parent = twiddles + 1, *children = twiddles + 2;
    const complex_t eighth = {181, 181};
    cell_t *cell = cells + 2 * quarter;
    REPEAT(cell, quarter, 1, butterfly_at(cell, quarter, eighth, quarter == 1))
    for (cell += quarter; cell != cells + CELLS; cell += 3 * quarter) {
        const complex_t w = twiddle(parent++), low = twiddle(children), high = twiddle(children + 1);
        children += 2;
        REPEAT(cell, quarter, 1, four_butterflies_at(cell, quarter, w, low, high))
    }
}

INLINE void butterflies_in_pairs(cell_t *cells)
{
    if (CELLS >= 256) two_levels(cells, 64);
    if (CELLS >= 64) two_levels(cells, 16);
    if (CELLS >= 16) two_levels(cells, 4);
    two_levels(cells, 1);
}
#define butterflies butterflies_in_pairs
