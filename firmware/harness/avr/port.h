/* simulator.c watches these general-purpose registers, and ends the run with the requests. */
#include <avr/io.h>

#undef PLACE
#define PLACE(type, name, count, skew) type name[count] /* It has no alignment. */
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
