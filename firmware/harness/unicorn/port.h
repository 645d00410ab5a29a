/* emulator.c acts on four instructions that do nothing, and that no compiler emits. */
#ifdef __riscv
#define MARK(n) "slti zero, zero, " #n
#define FIRST_ARGUMENT "a0"
#define SECOND_ARGUMENT "a1"
#else
#define MARK(n) "mov r" #n ", r" #n
#define FIRST_ARGUMENT "r0"
#define SECOND_ARGUMENT "r1"
#endif

#define PORT_MAIN __attribute__((used)) int main(void)
#define PORT_OPEN()

#define TRANSFER(mark, bytes, count) \
    register const void *first __asm__(FIRST_ARGUMENT) = bytes; \
    register size_t second __asm__(SECOND_ARGUMENT) = count; \
    __asm__ volatile(mark : : "r"(first), "r"(second) : "memory")

static inline void receive(void *bytes, size_t count) { TRANSFER(MARK(11), bytes, count); }
static inline void reply(const void *bytes, size_t count) { TRANSFER(MARK(12), bytes, count); }

#define START() __asm__ volatile(MARK(9) : : : "memory")
#define STOP() __asm__ volatile(MARK(10) : : : "memory")
