#define IN_FLASH
INLINE int8_t flash_int8(const int8_t *at) { return *at; }
INLINE uint8_t flash_uint8(const uint8_t *at) { return *at; }
INLINE int16_t flash_int16(const int16_t *at) { return *at; }
INLINE uint16_t flash_uint16(const uint16_t *at) { return *at; }
INLINE int32_t flash_int32(const int32_t *at) { return *at; }
INLINE uint32_t flash_uint32(const uint32_t *at) { return *at; }
INLINE int64_t flash_int64(const int64_t *at) { return *at; }
INLINE float flash_float(const float *at) { return *at; }
#define FLASH_COPY(to, from) ((to) = (from))
