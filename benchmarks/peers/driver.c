/* Times a peer's call() on each row. given.h has its shapes and weights. */
#include "given.h"
#include "test-port.h"

void setup(void);
void call(input_t *in, output_t *out);

PORT_MAIN
{
    static input_t in[ROW] __attribute__((aligned(4)));
    static output_t out[ANSWERS] __attribute__((aligned(4)));
    PORT_OPEN();
    setup();
    for (;;) {
        receive(in, sizeof in);
        START();
        call(in, out);
        STOP();
        reply(out, sizeof out);
    }
}
