/* round_in_floats() for a 32-bit CPU with no FPU. It is exact as far as 16-bit codes go. */

/* The float subtraction and multiplication, in integers. A mantissa has its leading bit at the top. */
static int32_t round_float(const float_encoding_t *encoding, float value)
{
    const uint32_t top = UINT32_C(0x80000000), gain = bits(flash_float(&encoding->twice_gain));
    uint32_t large = bits(value), small = bits(flash_float(&encoding->origin)) ^ top;
    if (large << 1 < small << 1) {
        large = small;
        small = bits(value);
    }
    const int32_t beyond = large >> 31 ? INT32_MIN : INT32_MAX;
    int32_t exponent = (int32_t)(large << 1 >> 24), apart = exponent - (int32_t)(small << 1 >> 24);
    if (exponent == 0 || exponent == 255) {
        return exponent ? beyond : 0;
    }

    uint32_t offset = (large << 8 | top) >> 1, addend = (small << 8 | top) >> 1;
    if (apart == exponent) { /* It is zero or subnormal. */
        addend = small << 9 >> 2;
        apart--;
    }
    if (apart < 26) {
        addend = addend >> apart | (addend << 1 << (31 - apart) != 0); /* Any lost bit breaks a tie. */
        offset = (large ^ small) >> 31 ? offset - addend : offset + addend;
        if (offset == 0) {
            return 0;
        }
    }
    for (exponent++; offset < top; offset <<= 1) {
        exponent--;
    }
    offset = (offset + 0x7F + (offset >> 8 & 1)) >> 8 << 8; /* A tie goes to even. */
    if (offset == 0) {
        offset = top;
        exponent++;
    }

    const int32_t shift = 284 - exponent - (int32_t)(gain >> 23);
    if (shift < 14 || shift > 31 || exponent == 255) {
        return shift > 31 ? 0 : beyond;
    }
    /* Of the product's rounding, all that shows in a code is the carry from half of its last place. */
    const uint32_t product = high_word(offset, gain << 8 | top, 0);
    const int32_t size = (int32_t)(((product + (64u << (product >> 31))) >> shift) + 1) >> 1;
    return large >> 31 ? -size : size;
}
