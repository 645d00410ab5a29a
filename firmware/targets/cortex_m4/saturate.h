#if defined(__ARM_FEATURE_SAT) && (__GNUC__ >= 10 || defined(__clang__))
#define SATURATE_TO(bits, x) x = (int32_t)__builtin_arm_ssat(x, bits) /* It can take in a shift. */
#elif defined(__ARM_FEATURE_SAT)
#define SATURATE_TO(bits, x) __asm__("ssat %0, #" #bits ", %1" : "=r"(x) : "r"(x))
#endif
