/* Runs Uno firmware under simavr: types standard input into its UART, and saves what it prints.
 * Usage: uart FIRMWARE.elf OUTPUT */
#include <stdio.h>

#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

/* A byte at 115200 baud, and the pause of someone who waits for each answer. */
enum { BYTE_CYCLES = 1400, PAUSE_CYCLES = 400000 };

static void on_byte(avr_irq_t *irq, uint32_t byte, void *file) { fputc((int)byte, file); }

static void run_for(avr_t *avr, avr_cycle_count_t cycles)
{
    for (cycles += avr->cycle; avr->cycle < cycles && avr->state == cpu_Running;) {
        avr_run(avr);
    }
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    uint32_t no_echo = 0;
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    elf_read_firmware(argv[1], &firmware);
    firmware.frequency = 16000000;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, fopen(argv[2], "wb"));

    run_for(avr, PAUSE_CYCLES);
    for (int byte; (byte = getchar()) != EOF;) {
        avr_raise_irq(uart + UART_IRQ_INPUT, (uint32_t)byte);
        run_for(avr, byte == '\n' ? PAUSE_CYCLES : 2 * BYTE_CYCLES);
    }
    return avr->state != cpu_Running;
}
