/* From a float in sensor units to a code. A NaN gives one beyond the limits. */

/* code = (value - origin) * twice_gain / 2, rounded. */
typedef struct {
    float origin, twice_gain;
} float_encoding_t;

/* Testing a float's bits is faster than a software comparison, and still finds a NaN under
 * -ffast-math. */
INLINE uint32_t bits(float value)
{
    union { float value; uint32_t bits; } same;
    same.value = value;
    return same.bits;
}

INLINE uint32_t magnitude(float value) { return bits(value) & UINT32_C(0x7FFFFFFF); }
INLINE bool is_nan(float value) { return magnitude(value) > UINT32_C(0x7F800000); }

/* Counting half steps rounds with no float addition, which some CPUs would fuse with the
 * multiplication and so round differently. */
INLINE int32_t round_in_floats(const float_encoding_t *encoding, float value)
{
    const float offset = value - flash_float(&encoding->origin);
    const float halves = offset * flash_float(&encoding->twice_gain);
    if (magnitude(halves) > magnitude(1610612736.0f)) {
        return bits(halves) >> 31 ? INT32_MIN : INT32_MAX;
    }
    const int32_t whole = (int32_t)halves;
    return (whole + (whole >= 0)) >> 1;
}
