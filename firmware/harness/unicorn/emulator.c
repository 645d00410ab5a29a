/* Runs a test driver on a Cortex-M or RV32 core of unicorn's, as the other end of port.h.
 * Usage: emulator CPU ENTRY FLASH.bin RAM.bin CYCLES RUNAWAY REQUESTS REPLIES
 * Each STOP() adds two uint32_t to the replies, instructions and bytes of stack since START(),
 * and one to CYCLES: modelled cycles. This is C because it looks at every instruction. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <unicorn/unicorn.h>

#include "instructions.h"

enum { FLASH = 0x10000000, RAM = 0x20000000, SIZE = 16 << 20 }; /* As in bare.ld */

static const struct {
    const char *name;
    int model;
} cores[] = {
    [CORTEX_M0] = {"cortex-m0", UC_CPU_ARM_CORTEX_M0},
    [CORTEX_M3] = {"cortex-m3", UC_CPU_ARM_CORTEX_M3},
    [CORTEX_M4] = {"cortex-m4", UC_CPU_ARM_CORTEX_M4},
    [RV32] = {"rv32", UC_CPU_RISCV32_SIFIVE_E31},
};

static core_t core;
static uc_engine *uc;
static uint8_t *flash, *ram;
static instruction_t *decoded; /* One for each halfword of flash, filled when first run */
static FILE *requests, *replies, *modelled;
static uint32_t current, next, conditionals_left;
static uint32_t instructions, cycles, stack_top, stack_lowest;
static uint32_t runaway; /* The most instructions with no START() or STOP() */

static void fail(const char *why)
{
    fprintf(stderr, "%s, at address 0x%08x\n", why, current);
    exit(EXIT_FAILURE);
}

static void check(uc_err error)
{
    if (error == UC_ERR_INSN_INVALID) {
        fail("an instruction that this core lacks");
    } else if (error) {
        fail(uc_strerror(error));
    }
}

static int register_id(unsigned number)
{
    if (core == RV32) {
        return UC_RISCV_REG_X0 + number;
    }
    return number == 13 ? UC_ARM_REG_SP : number == 14 ? UC_ARM_REG_LR : UC_ARM_REG_R0 + number;
}

static uint32_t read_register(unsigned number)
{
    uint32_t value = 0;
    uc_reg_read(uc, register_id(number), &value);
    return value;
}

static unsigned stack_register(void) { return core == RV32 ? 2 : 13; }

static const instruction_t *instruction_at(uint32_t address)
{
    instruction_t *it = &decoded[(address - FLASH) / 2];
    if (!it->bytes) {
        *it = decode(core, flash + (address - FLASH));
    }
    return it;
}

static void transfer(unsigned mark)
{
    const unsigned first = core == RV32 ? 10 : 0;
    const uint32_t offset = read_register(first) - RAM, count = read_register(first + 1);
    if (offset > SIZE || count > SIZE - offset) {
        fail("the driver's memory was overwritten");
    } else if (mark == MARK_REPLY) {
        fwrite(ram + offset, 1, count, replies);
    } else if (fread(ram + offset, 1, count, requests) != count) {
        exit(fclose(replies) == 0 && fclose(modelled) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
}

static void stopwatch(unsigned mark)
{
    if (mark == MARK_STOP) {
        const uint32_t measured[] = {instructions, stack_top - stack_lowest};
        fwrite(measured, sizeof measured, 1, replies);
        fwrite(&cycles, sizeof cycles, 1, modelled);
    }
    instructions = cycles = 0;
    stack_top = stack_lowest = read_register(stack_register());
}

static void on_instruction(uc_engine *engine, uint64_t address, uint32_t size, void *unused)
{
    /* Unicorn does not report an instruction whose IT condition failed. It still takes a cycle. */
    for (; conditionals_left && next != address; conditionals_left--) {
        next += instruction_at(next)->bytes;
        instructions++, cycles++;
    }
    cycles += next == address ? 0 : refill_cycles(core);

    const instruction_t *it = instruction_at(current = (uint32_t)address);
    next = current + it->bytes;
    conditionals_left = conditionals_left ? conditionals_left - 1 : it->conditionals;
    const uint32_t stack = read_register(stack_register());
    stack_lowest = stack < stack_lowest ? stack : stack_lowest;

    if (it->lacking) {
        check(UC_ERR_INSN_INVALID);
    } else if (it->low_bits && (read_register(it->base) + it->offset) & it->low_bits) {
        fail("an unaligned access"); /* Unicorn itself checks only on the M0. */
    } else if (it->mark == MARK_START || it->mark == MARK_STOP) {
        stopwatch(it->mark);
    } else if (it->mark == MARK_RECEIVE || it->mark == MARK_REPLY) {
        transfer(it->mark);
    } else if (cycles += it->cycles, ++instructions > runaway) {
        fail("a call did not return");
    }
}

static void on_exception(uc_engine *engine, uint32_t number, void *unused)
{
    enum { ILLEGAL = 2, DATA_ABORT = 4, NO_COPROCESSOR = 17 }; /* QEMU's numbers */
    if (number == (core == RV32 ? ILLEGAL : NO_COPROCESSOR)) {
        check(UC_ERR_INSN_INVALID);
    }
    fail(number == DATA_ABORT ? "an unaligned access" : "the core faulted");
}

static uint8_t *load(const char *path, uint32_t address, uint32_t permissions)
{
    uint8_t *memory = calloc(SIZE + 2, 1); /* Decoding reads a halfword ahead. */
    FILE *file = fopen(path, "rb");
    if (!memory || !file || fread(memory, 1, SIZE, file) == SIZE) {
        fail("the program could not be loaded");
    }
    fclose(file);
    check(uc_mem_map_ptr(uc, address, SIZE, permissions, memory));
    return memory;
}

int main(int argc, char **argv)
{
    if (argc != 9 || !(modelled = fopen(argv[5], "wb")) || !(requests = fopen(argv[7], "rb")) ||
        !(replies = fopen(argv[8], "wb")) || !(decoded = calloc(SIZE / 2, sizeof *decoded))) {
        return EXIT_FAILURE;
    }
    runaway = strtoul(argv[6], NULL, 0);
    while (core < RV32 && strcmp(cores[core].name, argv[1]) != 0) {
        core++;
    }
    /* UC_MODE_MCLASS would replace the model with a Cortex-M33. */
    check(core == RV32 ? uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &uc)
                       : uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &uc));
    check(uc_ctl_set_cpu_model(uc, cores[core].model));
    flash = load(argv[3], FLASH, UC_PROT_READ | UC_PROT_EXEC);
    ram = load(argv[4], RAM, UC_PROT_READ | UC_PROT_WRITE);

    const uint32_t stack = RAM + SIZE, global_pointer = RAM + 0x800;
    check(uc_reg_write(uc, register_id(stack_register()), &stack));
    if (core == RV32) {
        check(uc_reg_write(uc, UC_RISCV_REG_GP, &global_pointer));
    }
    uc_hook hook;
    check(uc_hook_add(uc, &hook, UC_HOOK_CODE, (void *)on_instruction, NULL, FLASH, FLASH + SIZE - 1));
    check(uc_hook_add(uc, &hook, UC_HOOK_INTR, (void *)on_exception, NULL, 1, 0));
    check(uc_emu_start(uc, strtoul(argv[2], NULL, 0), 0, 0, 0));
    fail("the program stopped before its last request");
}
