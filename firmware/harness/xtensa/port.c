/* receive() and reply() for qemu-xtensa, which offers Linux's system calls. */
#include <stddef.h>

enum { READ = 12, WRITE = 13, EXIT = 118, INPUT = 0, OUTPUT = 1 };

static size_t system_call(size_t number, size_t first, const void *second, size_t third)
{
    register size_t a2 __asm__("a2") = number, a6 __asm__("a6") = first, a4 __asm__("a4") = third;
    register const void *a3 __asm__("a3") = second;
    __asm__ volatile("syscall" : "+r"(a2) : "r"(a6), "r"(a3), "r"(a4) : "memory");
    return a2;
}

void receive(void *bytes, size_t count)
{
    if (system_call(READ, INPUT, bytes, count) != count) {
        system_call(EXIT, 0, NULL, 0);
    }
}

void reply(const void *bytes, size_t count) { system_call(WRITE, OUTPUT, bytes, count); }
