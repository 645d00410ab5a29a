/* A simulated Arduino whose serial port is standard input and output.
 * Usage: board_simulator CHIP FIRMWARE.elf EEPROM_FILE [BOOTLOADER.hex]
 * The file always holds what the EEPROM does, so killing this program is a power cut. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_hex.h>

enum { HERTZ = 16000000, TICK = HERTZ / 1000, BUSY_TICKS = 20 };
enum { MCUSR = 0x54, EXTERNAL_RESET = 2 };

static uint8_t heard[256], said[256];
static size_t heard_count, heard_at, said_count;
static int ready;

static void on_output(avr_irq_t *irq, uint32_t byte, void *unused) { said[said_count++] = (uint8_t)byte; }
static void on_ready(avr_irq_t *irq, uint32_t value, void *unused) { ready = 1; }
static void on_full(avr_irq_t *irq, uint32_t full, void *unused) { ready = ready && !full; }

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* As when opening the port pulls the reset pin. Returns the bootloader's address, or 0. */
static uint32_t enter_bootloader(avr_t *avr, const char *file)
{
    ihex_chunk_p chunks;
    if (read_ihex_chunks(file, &chunks) < 1) {
        return 0;
    }
    memcpy(avr->flash + chunks->baseaddr, chunks->data, chunks->size);
    avr->codeend = avr->flashend;
    avr->data[MCUSR] = EXTERNAL_RESET;
    return avr->pc = avr->reset_pc = chunks->baseaddr;
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    static uint8_t on_disk[4096];
    const double started = milliseconds();
    const int line = dup(STDOUT_FILENO), file = argc >= 4 ? open(argv[3], O_RDWR | O_CREAT, 0666) : -1;
    avr_t *avr = file >= 0 && freopen("/dev/null", "w", stdout) ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!avr || elf_read_firmware(argv[2], &firmware) != 0) {
        return EXIT_FAILURE;
    }
    firmware.frequency = HERTZ;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    const uint32_t bootloader = argc > 4 ? enter_bootloader(avr, argv[4]) : UINT32_MAX;
    if (bootloader == 0) {
        return EXIT_FAILURE;
    }

    avr_eeprom_desc_t eeprom = {.ee = NULL, .size = avr->e2end + 1};
    avr_ioctl(avr, AVR_IOCTL_EEPROM_GET, &eeprom);
    if (read(file, eeprom.ee, eeprom.size) < 0) {
        return EXIT_FAILURE;
    }

    uint32_t no_echo = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo);
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_output, NULL);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XON, on_ready, NULL);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XOFF, on_full, NULL);

    for (int quiet_ticks = 0; avr->state != cpu_Done && avr->state != cpu_Crashed; quiet_ticks++) {
        for (avr_cycle_count_t end = avr->cycle + TICK; avr->cycle < end && said_count < sizeof said;) {
            if (ready && heard_at < heard_count) {
                avr_raise_irq(uart + UART_IRQ_INPUT, heard[heard_at++]);
                quiet_ticks = 0;
            }
            if (avr_run(avr) > cpu_Sleeping) {
                break;
            }
        }
        if (memcmp(on_disk, eeprom.ee, eeprom.size) != 0 &&
            pwrite(file, memcpy(on_disk, eeprom.ee, eeprom.size), eeprom.size, 0) < 0) {
            return EXIT_FAILURE;
        }
        if (write(line, said, said_count) < 0) {
            return EXIT_FAILURE;
        }
        said_count = 0;

        /* What a bootloader does depends on when it is spoken to, so it hears nothing while it lags. */
        if (avr->pc >= bootloader && avr->cycle / TICK + BUSY_TICKS < milliseconds() - started) {
            continue;
        }

        /* Hurry while the computer is talking. Otherwise keep to its clock, or the sketch's
         * timeouts would come early. */
        struct pollfd input = {STDIN_FILENO, heard_at == heard_count ? POLLIN : 0, 0};
        if (poll(&input, 1, quiet_ticks > BUSY_TICKS) > 0) {
            const ssize_t count = read(STDIN_FILENO, heard, sizeof heard);
            if (count <= 0) {
                return EXIT_SUCCESS;
            }
            heard_count = (size_t)count;
            heard_at = 0;
        }
    }
    fputs("the simulated chip crashed or halted\n", stderr);
    return EXIT_FAILURE;
}
