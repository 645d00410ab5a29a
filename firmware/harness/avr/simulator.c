/* Runs a test driver on a simulated AVR, as the other end of port.h.
 * Usage: simulator CHIP FIRMWARE.elf REQUESTS REPLIES
 * Each STOP() adds two uint32_t to the replies: cycles and bytes of stack since START(). */
#include <stdio.h>
#include <stdlib.h>

#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_io.h>

enum { STOPWATCH = 0x3E, REQUEST = 0x4A, REPLY = 0x4B }; /* GPIOR0, GPIOR1 and GPIOR2 */
enum { OUT_MASK = 0xFE0F, OUT_SPH = 0xBE0E, OUT_SPL = 0xBE0D };
enum { RAM_END = 0x7FFF }; /* The driver is linked with its stack there. */
enum { RUNAWAY = 100000000 }; /* Cycles with no START() or STOP() */

static FILE *requests, *replies;
static avr_cycle_count_t started;
static unsigned stack_top, stack_lowest;

static unsigned stack_pointer(const avr_t *avr) { return avr->data[R_SPL] | avr->data[R_SPH] << 8; }

static uint8_t on_request(avr_t *avr, avr_io_addr_t address, void *unused)
{
    const int byte = fgetc(requests);
    if (byte == EOF) {
        exit(fclose(replies) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return (uint8_t)byte;
}

static void on_reply(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused)
{
    fputc(byte, replies);
}

static void on_stopwatch(avr_t *avr, avr_io_addr_t address, uint8_t stop, void *unused)
{
    if (stop) {
        const uint32_t measured[] = {(uint32_t)(avr->cycle - started), stack_top - stack_lowest};
        fwrite(measured, sizeof measured, 1, replies);
    }
    started = avr->cycle;
    stack_top = stack_lowest = stack_pointer(avr);
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    avr_t *avr = argc == 5 ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!avr || elf_read_firmware(argv[2], &firmware) != 0 || !(requests = fopen(argv[3], "rb")) ||
        !(replies = fopen(argv[4], "wb"))) {
        return EXIT_FAILURE;
    }
    /* The driver has buffers and code that no sketch has, so it gets more memory than the chip. */
    avr->ramend = RAM_END;
    avr->flashend |= 0xFFFF;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_register_io_read(avr, REQUEST, on_request, NULL);
    avr_register_io_write(avr, REPLY, on_reply, NULL);
    avr_register_io_write(avr, STOPWATCH, on_stopwatch, NULL);

    /* A new frame sets the stack pointer a byte at a time. It means nothing in between. */
    for (int half_set = 0; avr->state == cpu_Running; avr_run(avr)) {
        if (avr->cycle - started > RUNAWAY) {
            fprintf(stderr, "a call did not return within %d cycles\n", RUNAWAY);
            return EXIT_FAILURE;
        }
        if (!half_set && stack_pointer(avr) < stack_lowest) {
            stack_lowest = stack_pointer(avr);
        }
        const unsigned next = (avr->flash[avr->pc] | avr->flash[avr->pc + 1] << 8) & OUT_MASK;
        half_set = next == OUT_SPH || (half_set && next != OUT_SPL);
    }
    fputs("the simulated chip crashed\n", stderr);
    return EXIT_FAILURE;
}
