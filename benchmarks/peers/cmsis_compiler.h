/* As much of CMSIS-Core as CMSIS-DSP's float filters need on a Cortex-M4. */
#include <arm_acle.h>

#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __STATIC_INLINE static inline
#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __ASM __asm__
#define __CLZ __builtin_clz
#define __SSAT __ssat
#define __USAT __usat
