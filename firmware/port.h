/* How a test driver talks to neurogen: requests in, replies out, and a stopwatch. */
#ifndef NEUROGEN_PORT_H
#define NEUROGEN_PORT_H

#include <stddef.h>
#include <stdint.h>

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
