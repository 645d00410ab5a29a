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
