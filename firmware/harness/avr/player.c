/* A simulated Arduino with a signal on its analog pins. It runs on simulated time, with a blank EEPROM.
 * Usage: player CHIP FIRMWARE.elf
 * It reads events until there are none: a pin's new level in ADC counts, or a byte that is typed.
 * It writes one for each conversion that starts, and for each byte that is printed. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { HERTZ = 16000000, PINS = 8, SERIAL = -1, FULL_SCALE = 1023 };

typedef struct {
    int64_t cycle;
    int32_t pin, value;
} event_t;

static avr_t *avr;
static FILE *events;
static int32_t levels[PINS];

static void note(int32_t pin, int32_t value)
{
    const event_t event = {(int64_t)avr->cycle, pin, value};
    fwrite(&event, sizeof event, 1, events);
}

static void on_output(avr_irq_t *irq, uint32_t byte, void *unused) { note(SERIAL, (uint8_t)byte); }

/* simavr looks at a pin when the result is read, so its level is held here, as the chip holds it. */
static void on_conversion(avr_irq_t *irq, uint32_t bits, void *unused)
{
    const union {
        uint32_t bits;
        avr_adc_mux_t mux;
    } input = {bits};
    if (input.mux.kind == ADC_MUX_SINGLE && input.mux.src < PINS) {
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, input.mux.src), (uint32_t)levels[input.mux.src]);
        note(input.mux.src, levels[input.mux.src]);
    }
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    events = fdopen(dup(STDOUT_FILENO), "wb");
    avr = argc == 3 && events && freopen("/dev/null", "w", stdout) ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!avr || elf_read_firmware(argv[2], &firmware) != 0) {
        return EXIT_FAILURE;
    }
    firmware.frequency = HERTZ;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr->vcc = avr->avcc = avr->aref = FULL_SCALE; /* In millivolts, each of which is then a count. */

    uint32_t no_echo = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_output, NULL);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), on_conversion, NULL);

    for (event_t event; fread(&event, sizeof event, 1, stdin) == 1;) {
        while ((int64_t)avr->cycle < event.cycle) {
            if (avr_run(avr) > cpu_Sleeping) {
                fputs("the simulated chip crashed or halted\n", stderr);
                return EXIT_FAILURE;
            }
        }
        if (event.pin == SERIAL) {
            avr_raise_irq(uart + UART_IRQ_INPUT, (uint32_t)event.value);
        } else if (event.pin >= 0 && event.pin < PINS) {
            levels[event.pin] = event.value;
        }
    }
    return fclose(events) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
