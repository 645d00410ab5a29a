/* How a test driver talks to neurogen: requests in, replies out, and a stopwatch. */
#ifndef NEUROGEN_PORT_H
#define NEUROGEN_PORT_H

#include <stddef.h>
#include <stdint.h>

/* Room for an array that starts `skew` elements past a multiple of eight bytes. */
#ifdef __AVR__
#define PLACE(type, name, count, skew) type name[count] /* It has no alignment. */
#else
#define PLACE(type, name, count, skew) \
    type name##_room[(count) + 3] __attribute__((aligned(8))); \
    type *const name = name##_room + (skew) % 4
#endif

#ifdef __AVR__
/* simulator.c watches these general-purpose registers, and ends the run with the requests. */
#include <avr/io.h>

#define PORT_MAIN int main(void)
#define PORT_OPEN()

static inline void receive(void *bytes, size_t count)
{
    for (uint8_t *byte = bytes; count > 0; count--) {
        *byte++ = GPIOR1;
    }
}

static inline void reply(const void *bytes, size_t count)
{
    for (const uint8_t *byte = bytes; count > 0; count--) {
        GPIOR2 = *byte++;
    }
}

#define START() (GPIOR0 = 0)
#define STOP() (GPIOR0 = 1)

#elif defined(PORT_UNICORN)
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

#elif defined(__XTENSA__) || defined(__xtensa__)
/* These are in xtensa_start.S. xtensa_meter.c watches for two XORs that no compiler emits,
 * and learns where the stack is from the load. */
void receive(void *bytes, size_t count);
void reply(const void *bytes, size_t count);

#define PORT_MAIN __attribute__((used)) int main(void)
#define PORT_OPEN()
#define START() __asm__ volatile("l32i a8, a1, 0\n xor a8, a1, a1" : : : "a8", "memory")
#define STOP() __asm__ volatile("xor a8, a0, a0" : : : "a8", "memory")

#else
/* Usage: driver REQUESTS REPLIES */
#include <stdio.h>
#include <stdlib.h>

static FILE *requests, *replies;

#define PORT_MAIN int main(int argc, char **argv)
#define PORT_OPEN() \
    if (argc != 3 || !(requests = fopen(argv[1], "rb")) || !(replies = fopen(argv[2], "wb"))) \
    return EXIT_FAILURE

static inline void receive(void *bytes, size_t count)
{
    if (fread(bytes, 1, count, requests) != count) {
        exit(fclose(replies) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
}

static inline void reply(const void *bytes, size_t count) { fwrite(bytes, 1, count, replies); }

#define START()
#define STOP() reply("\0\0\0\0\0\0\0", 8) /* No cycles and no stack are measured here. */
#endif

#endif
