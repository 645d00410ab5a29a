INLINE int32_t interpolate_widely(const int16_t *table, int32_t position, uint8_t gap)
{
    const int16_t *entry = &table[position >> gap];
    const int32_t beyond = position & ((1 << gap) - 1);
    const int32_t below = flash_int16(entry), rise = flash_int16(entry + 1) - below;
    const int32_t value = below + ((rise * beyond + (1 << (gap - 1))) >> gap);
    ASSUME(value >= INT16_MIN && value <= INT16_MAX);
    return value;
}
#define interpolate16 interpolate_widely
