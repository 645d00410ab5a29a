/* What emulator.c must know of an instruction: its length, its cost and what it needs aligned.
 *
 * Cycles follow the instruction summaries of ARM's Technical Reference Manuals, with no wait
 * states. Where they give a range, this takes the middle. docs/boards.md has the table. */
#include <stdint.h>

typedef enum { CORTEX_M0, CORTEX_M3, CORTEX_M4, RV32 } core_t;
enum { MARK_START = 9, MARK_STOP, MARK_RECEIVE, MARK_REPLY }; /* As in port.h */

typedef struct {
    uint8_t bytes;
    uint8_t cycles; /* Without the refill after a jump */
    uint8_t mark;
    uint8_t lacking; /* Unicorn runs some instructions that the real core does not have. */
    uint8_t conditionals; /* How many instructions an IT governs */
    uint8_t base, offset, low_bits; /* (Register `base` + offset) & low_bits must be zero. */
} instruction_t;

static unsigned refill_cycles(core_t core) { return core == CORTEX_M0 ? 1 : 2; }

static unsigned bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2u << (high - low)) - 1);
}

static instruction_t narrow_thumb(core_t core, unsigned op)
{
    instruction_t it = {.bytes = 2, .cycles = 1};
    const int is_cbz = (op & 0xF500) == 0xB100, is_it = (op & 0xFF00) == 0xBF00 && bits(op, 3, 0);
    it.lacking = core == CORTEX_M0 && (is_cbz || is_it);
    if (op >= 0x4800 && op < 0xA000) { /* One load or store */
        it.cycles = 2;
    } else if ((op & 0xF000) == 0xC000) { /* LDM, STM */
        it.cycles += __builtin_popcount(bits(op, 7, 0));
        it.base = bits(op, 10, 8), it.low_bits = 3;
    } else if ((op & 0xF600) == 0xB400) { /* PUSH, POP */
        const int returns = (op & 0xFF00) == 0xBD00;
        it.cycles += __builtin_popcount(bits(op, 8, 0)) + (returns && core == CORTEX_M0);
    } else if (is_it) {
        it.conditionals = 4 - __builtin_ctz(op);
    } else if ((op & 0xFFC0) == 0x46C0 && bits(op, 5, 3) == bits(op, 2, 0)) { /* MOV Rn, Rn */
        it.mark = 8 + bits(op, 2, 0);
    }
    return it;
}

static int is_dsp(unsigned op, unsigned rest)
{
    const unsigned group = bits(op, 11, 4), variant = bits(rest, 7, 4);
    if (op >= 0xFA00 && op < 0xFA80) { /* Extends that add, or that work on two halves */
        return variant >= 8 && (bits(op, 3, 0) != 15 || group == 0xA2 || group == 0xA3);
    } else if (op >= 0xFA80 && op < 0xFB00) { /* All but REV, RBIT and CLZ */
        return variant < 8 || (group != 0xA9 && group != 0xAB);
    } else if (op >= 0xFB10 && op < 0xFC00) { /* All but whole-word products and divisions */
        return group < 0xB8 || (variant != 0 && variant != 15);
    }
    const int saturates_halves = (op & 0xFF70) == 0xF320 && !(rest & 0xF0C0);
    return saturates_halves || (op & 0xFFF0) == 0xEAC0; /* PKHBT, PKHTB */
}

static instruction_t wide_thumb(core_t core, unsigned op, unsigned rest)
{
    instruction_t it = {.bytes = 4, .cycles = 1, .base = bits(op, 3, 0)};
    const int is_float = (rest & 0x0E00) == 0x0A00;
    it.lacking = core == CORTEX_M3 && (is_dsp(op, rest) || (op & 0xEC00) == 0xEC00);
    if (core == CORTEX_M0) { /* It has BL, barriers, MRS and MSR. */
        const int is_bl = (op & 0xF800) == 0xF000 && (rest & 0xD000) == 0xD000;
        const int is_system = (op & 0xFF80) == 0xF380 && (rest & 0xD000) == 0x8000;
        it.cycles = is_bl ? 2 : 3, it.lacking = !is_bl && !is_system;
    } else if ((op & 0xFE40) == 0xE800) { /* LDM, STM */
        it.cycles += __builtin_popcount(rest), it.low_bits = 3;
    } else if ((op & 0xFE40) == 0xE840) { /* LDRD and STRD, or else a table branch */
        it.cycles = op & 0x0120 ? 3 : 2, it.low_bits = op & 0x0120 ? 3 : 0;
    } else if ((op & 0xFE00) == 0xF800) { /* One load or store */
        it.cycles = 2;
    } else if ((op & 0xFFD0) == 0xFB90) { /* SDIV, UDIV */
        it.cycles = 7;
    } else if ((op & 0xFF80) == 0xFB80 && core == CORTEX_M3) { /* 64-bit products */
        it.cycles = op & 0x0040 ? 5 : 4;
    } else if ((op & 0xFFF0) == 0xFB00 && core == CORTEX_M3) { /* MUL, or else MLA and MLS */
        it.cycles = bits(rest, 15, 12) == 15 ? 1 : 2;
    } else if ((op & 0xFFE0) == 0xEC40) { /* VMOV of two registers */
        it.cycles = 2;
    } else if ((op & 0xFE00) == 0xEC00 && is_float) { /* VLDR and VSTR, or else VLDM and VSTM */
        it.cycles += (op & 0x0120) == 0x0100 ? 1 + bits(rest, 8, 8) : bits(rest, 7, 0);
        it.low_bits = 3;
    } else if ((op & 0xFF00) == 0xEE00 && is_float && !(rest & 0x10)) {
        const unsigned kind = op & 0xB0;
        const int divides = kind == 0x80 || ((op & 0xBF) == 0xB1 && (rest & 0xC0) == 0xC0);
        const int accumulates = kind == 0x00 || kind == 0x10 || kind == 0x90 || kind == 0xA0;
        it.cycles = divides ? 14 : accumulates ? 3 : 1;
    }
    if (it.base == 15) { /* A load relative to the PC aligns itself. */
        it.low_bits = 0;
    }
    return it;
}

static instruction_t risc_v(uint32_t op)
{
    instruction_t it = {.bytes = bits(op, 1, 0) == 3 ? 4 : 2};
    const int loads = bits(op, 6, 0) == 0x03, stores = bits(op, 6, 0) == 0x23;
    it.lacking = bits(op, 6, 0) == 0x2F; /* Atomics */
    if (loads || stores) {
        it.base = bits(op, 19, 15), it.offset = loads ? bits(op, 21, 20) : bits(op, 8, 7);
        it.low_bits = (1 << bits(op, 13, 12)) - 1;
    } else if ((op & 0x6003) == 0x4000) { /* C.LW, C.SW */
        it.base = 8 + bits(op, 9, 7), it.low_bits = 3;
    } else if (bits(op, 19, 0) == 0x02013) { /* SLTI zero, zero */
        it.mark = bits(op, 23, 20);
    }
    return it;
}

static instruction_t decode(core_t core, const uint8_t *code)
{
    const uint32_t first = code[0] | code[1] << 8, second = code[2] | code[3] << 8;
    if (core == RV32) {
        return risc_v(first | second << 16);
    }
    return first < 0xE800 ? narrow_thumb(core, first) : wide_thumb(core, first, second);
}
