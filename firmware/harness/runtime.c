/* What GCC expects of a C library, so that verifying needs none. Like the small libraries of
 * microcontrollers, it goes a byte at a time. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}

void *memmove(void *to, const void *from, size_t count)
{
    if (to < from) {
        return memcpy(to, from, count);
    }
    while (count--) {
        ((char *)to)[count] = ((const char *)from)[count];
    }
    return to;
}

void *memset(void *to, int byte, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((char *)to)[i] = (char)byte;
    }
    return to;
}
