/* The steps of the spectrum, in plain C. A CPU's kernels may replace any of them.
 *
 * All work in place on CELLS cells. At first cell n holds samples n and n + CELLS. A fold splits
 * such a real block into a real one and a complex one, each of half as many cells. A level of
 * butterflies splits each complex block j into blocks 2 j and 2 j + 1. In the end a cell is a bin.
 *
 * Samples are scaled to a range R below 2^14. Real values are then between 0 and 2 R, no part of a
 * complex one is beyond 1.95 R, and the powers of all the bins total less than 2^32. */
typedef struct { int32_t re, im; } complex_t;

INLINE int16_t *place_of(frame_t *frame, unsigned position) { return &frame->cells[position % CELLS].part[position / CELLS]; }

/* Puts samples in the same part of one cell after another, and widens the frame's range. */
INLINE void take_samples(frame_t *frame, int16_t *to, const int16_t *codes, unsigned count)
{
    int16_t lowest = frame->lowest, highest = frame->highest;
    for (size_t i = 0; i < count; i++) {
        const int16_t x = to[2 * i] = codes[i * CHANNELS];
        lowest = x < lowest ? x : lowest, highest = x > highest ? x : highest;
    }
    frame->lowest = lowest, frame->highest = highest;
}

/* Shifts an odd or positive x up until its top bit is set. Returns by how many places. */
INLINE int normalise(uint32_t *x)
{
#ifdef NEUROGEN_COUNTS_ZEROS
    const int zeros = __builtin_clz(*x);
    *x <<= zeros;
#else
    int zeros = 0;
#define SKIP_ZEROS(count) if (*x >> (32 - count) == 0) { *x <<= count; zeros += count; }
    SKIP_ZEROS(16) SKIP_ZEROS(8) SKIP_ZEROS(4) SKIP_ZEROS(2) SKIP_ZEROS(1)
#endif
    return zeros;
}

/* Of a cell's two parts. */
typedef struct { int sum, difference; } folded_t;

INLINE folded_t folded(int x, int y)
{
    const folded_t both = {x + y, x - y};
    return both;
}

/* Half of each. x and y are no more than 2 R apart. */
INLINE folded_t halved(int x, int y)
{
    const folded_t both = {x - ((x - y) >> 1), (x - y) >> 1};
    return both;
}

INLINE folded_t halve_parts(const cell_t *cell) { return halved((uint16_t)cell->part[0], (uint16_t)cell->part[1]); }

INLINE int scaled(int16_t sample, int lowest, int gain)
{
    const unsigned rise = (unsigned)sample - (unsigned)lowest;
    return (int)(gain < 0 ? rise >> -gain : rise << gain);
}

INLINE void put_folded(cell_t *lower, cell_t *upper, folded_t first, folded_t second)
{
    lower->part[0] = (int16_t)first.sum, upper->part[0] = (int16_t)first.difference;
    lower->part[1] = (int16_t)second.sum, upper->part[1] = (int16_t)second.difference;
}

/* All the folds. The first takes `lowest` from each sample and shifts it by `gain`, and the rest halve. */
INLINE void fold(cell_t *cells, int lowest, int gain)
{
    for (cell_t *lower = cells, *upper = cells + CELLS / 2; upper != cells + CELLS; lower++, upper++) {
        const folded_t first = folded(scaled(lower->part[0], lowest, gain), scaled(lower->part[1], lowest, gain));
        put_folded(lower, upper, first, folded(scaled(upper->part[0], lowest, gain), scaled(upper->part[1], lowest, gain)));
    }
    for (int half = CELLS / 4; half > 0; half /= 2) {
        for (cell_t *lower = cells, *upper = cells + half; lower != cells + half; lower++, upper++) {
            put_folded(lower, upper, halve_parts(lower), halve_parts(upper));
        }
    }
}

INLINE complex_t get_complex(const cell_t *cell)
{
    const complex_t value = {cell->part[0], cell->part[1]};
    return value;
}

/* The last level leaves every other bin as the mirror image of the one that we want. */
INLINE void put_complex(cell_t *cell, complex_t value, int mirrored)
{
    cell->part[0] = (int16_t)value.re;
    cell->part[1] = (int16_t)(mirrored ? -value.im : value.im);
}

INLINE complex_t twiddle(const cell_t *entry)
{
    const complex_t value = {flash_int16(&entry->part[0]), flash_int16(&entry->part[1])};
    return value;
}

/* a and b become (a + w b) / 2 and (a - w b) / 2, with rounding errors that cancel. */
INLINE void butterfly(complex_t *a, complex_t *b, complex_t w)
{
    const int32_t re = (w.re * b->re - w.im * b->im) >> 8, im = (w.im * b->re + w.re * b->im) >> 8;
    b->re = (a->re - re) >> 1, a->re -= b->re;
    b->im = (a->im - im) >> 1, a->im -= b->im;
}

INLINE void butterfly_at(cell_t *cell, int half, complex_t w, int is_last)
{
    complex_t a = get_complex(cell), b = get_complex(cell + half);
    butterfly(&a, &b, w);
    put_complex(cell, a, 0);
    put_complex(cell + half, b, is_last);
}

INLINE void butterflies(cell_t *cells)
{
    for (int half = CELLS / 4; half > 0; half /= 2) {
        const cell_t *entry = twiddles;
        for (cell_t *block = cells + 2 * half; block != cells + CELLS; block += 2 * half) {
            const complex_t w = twiddle(++entry);
            for (cell_t *cell = block; cell != block + half; cell++) {
                butterfly_at(cell, half, w, half == 1);
            }
        }
    }
}

INLINE cell_t *cell_at(cell_t *cells, const uint16_t *offset)
{
    return (cell_t *)(void *)((char *)cells + flash_uint16(offset));
}

/* A walk through the bins. It starts from zeros, which takes the mean out of the frame. */
typedef struct { complex_t below, here; uint32_t total; } walk_t;

/* A Hann window takes half of each neighbour from a bin. The cell above gets the power so far. */
INLINE void add_power(walk_t *walk, cell_t *above)
{
    const complex_t next = get_complex(above);
    const int32_t re = walk->here.re - ((walk->below.re + next.re) >> 1);
    const int32_t im = walk->here.im - ((walk->below.im + next.im) >> 1);
    walk->below = walk->here, walk->here = next;
    above->word = walk->total += (uint32_t)(re * re) + (uint32_t)(im * im);
}

INLINE void total_powers(cell_t *cells)
{
    walk_t walk = {{0, 0}, {0, 0}, 0};
    for (const uint16_t *offset = bin_offsets; offset != bin_offsets + CELLS; offset++) {
        add_power(&walk, cell_at(cells, offset));
    }
}

/* 256 log2(energy) + offset, where no energy counts as 1. */
INLINE int log_energy(uint32_t energy, int offset)
{
    energy |= 1;
    const int zeros = normalise(&energy);
    return offset + 31 * 256 - zeros * 256 + flash_uint8(&logarithms[energy << 1 >> 24]);
}
