/* The spectrum's loops. Those that need a zero keep it in r2, since MUL writes r1. */
INLINE void take_samples_avr(frame_t *frame, int16_t *to, const int16_t *codes, unsigned count)
{
    __asm__ volatile(
        "0: ld r18, X+\n ld r19, X+\n st Z, r18\n std Z+1, r19\n adiw r30, 4\n"
        "   .if %[skip]\n subi r26, lo8(-%[skip])\n sbci r27, hi8(-%[skip])\n .endif\n"
        "   cp r18, %A[lowest]\n cpc r19, %B[lowest]\n brge 1f\n movw %[lowest], r18\n"
        "1: cp %A[highest], r18\n cpc %B[highest], r19\n brge 2f\n movw %[highest], r18\n"
        "2: sbiw %[count], 1\n brne 0b\n"
        : [lowest] "+r"(frame->lowest), [highest] "+r"(frame->highest), [count] "+w"(count), "+x"(codes), "+z"(to)
        : [skip] "n"(2 * CHANNELS - 2)
        : "r18", "r19", "memory");
}
#define take_samples take_samples_avr

/* Y and Z walk through the halves of a real block. `parts` takes a cell from r19:r16, and leaves
 * its sum in r17:r16 and its difference in r21:r20. */
#define LOAD_CELL(from) "ld r16, " from "\n ldd r17, " from "+1\n ldd r18, " from "+2\n ldd r19, " from "+3\n"
#define FOLD_LOOP(parts) \
    "0:" LOAD_CELL("Y") parts "st Y+, r16\n st Y+, r17\n" LOAD_CELL("Z") "st Z+, r20\n st Z+, r21\n" \
    parts "st Y+, r16\n st Y+, r17\n st Z+, r20\n st Z+, r21\n dec %[turns]\n breq 2f\n rjmp 0b\n 2: rjmp 9f\n"
#define FOLD(loops, half) \
    { \
        cell_t *upper = cells + (half); \
        uint8_t turns = (uint8_t)(half); \
        __asm__ volatile("push r28\n push r29\n movw r28, r26\n" loops "9: pop r29\n pop r28\n clr r1\n" \
            : "+z"(upper), [turns] "+l"(turns) : "x"(cells), [lowest] "l"(lowest), [by] "l"(by) \
            : "r16", "r17", "r18", "r19", "r20", "r21", "memory"); \
    }
#define SCALED(shift) \
    "sub r16, %A[lowest]\n sbc r17, %B[lowest]\n sub r18, %A[lowest]\n sbc r19, %B[lowest]\n" \
    shift("r16", "r17") shift("r18", "r19") "movw r20, r16\n sub r20, r18\n sbc r21, r19\n add r16, r18\n adc r17, r19\n"
#define DOWN(low, high) "lsr " high "\n ror " low "\n sbrc %A[by], 0\n rjmp 1f\n lsr " high "\n ror " low "\n 1:"
#define UP(low, high) "mul " high ", %A[by]\n mov " high ", r0\n mul " low ", %A[by]\n mov " low ", r0\n add " high ", r1\n"
#define FAR_UP(low, high) "mul " low ", %B[by]\n mov " high ", r0\n clr " low "\n"

static __attribute__((noinline)) void fold_avr(cell_t *cells, int lowest, int gain)
{
    const int by = gain < 0 ? gain : 1 << gain;
    FOLD("sbrc %B[by], 7\n rjmp 8f\n tst %A[by]\n brne 0f\n rjmp 7f\n" FOLD_LOOP(SCALED(UP))
         "7:" FOLD_LOOP(SCALED(FAR_UP)) "8:" FOLD_LOOP(SCALED(DOWN)),
         CELLS / 2)
    for (uint8_t half = CELLS / 4; half > 0; half /= 2) {
        FOLD(FOLD_LOOP("movw r20, r16\n sub r20, r18\n sbc r21, r19\n asr r21\n ror r20\n sub r16, r20\n sbc r17, r21\n"), half)
    }
}
#define fold fold_avr

/* A signed part times an unsigned byte, into 24 bits of which r3 is the lowest. */
#define PRODUCT(mid, top, low, high, by) \
    "mulsu " high ", " by "\n movw " mid ", r0\n mul " low ", " by "\n mov r3, r0\n add " mid ", r1\n adc " top ", r2\n"
#define FURTHER(op, carry, mid, top, low, high, by) \
    "mulsu " high ", " by "\n" op " " mid ", r0\n" carry " " top ", r1\n" \
    "mul " low ", " by "\n" op " r3, r0\n" carry " " mid ", r1\n" carry " " top ", r2\n"
/* (x + j y)(c + j s) / 256, into r23:r22 and r25:r24. */
#define TURN(x0, x1, y0, y1, c, s) \
    PRODUCT("r22", "r23", x0, x1, c) FURTHER("sub", "sbc", "r22", "r23", y0, y1, s) \
    PRODUCT("r24", "r25", x0, x1, s) FURTHER("add", "adc", "r24", "r25", y0, y1, c)
#define NEGATE "com r19\n neg r18\n sbci r19, -1\n"
/* An odd block's twiddle is a quarter turn beyond its neighbour's, so it turns j b by that one. */
#define EVEN_TURN TURN("r16", "r17", "r18", "r19", "r20", "r21")
#define ODD_TURN NEGATE TURN("r18", "r19", "r16", "r17", "r20", "r21")
/* From a part of a in r17:r16, the new a there and the new b in r19:r18. With both of its terms
 * raised by 2^15, the borrow of a difference is its sign. */
#define HALVES_OF(low, high) \
    "movw r18, r16\n subi r19, 128\n subi " high ", 128\n sub r18, " low "\n sbc r19, " high "\n" \
    "ror r19\n ror r18\n sub r16, r18\n sbc r17, r19\n"
/* With a at Y, and b at Z. */
#define PART(low, high) "ld r16, Y\n ldd r17, Y+1\n" HALVES_OF(low, high) "st Y+, r16\n st Y+, r17\n st Z+, r18\n st Z+, r19\n"
#define BLOCK(turn) "mov r5, r4\n 1:" LOAD_CELL("Z") turn PART("r22", "r23") PART("r24", "r25") "dec r5\n breq 2f\n rjmp 1b\n 2:"
#define NEXT_BLOCK "movw r28, r30\n add r30, r6\n adc r31, r7\n"
#define NEXT_TWIDDLE "lpm r20, Z\n adiw r30, 2\n lpm r21, Z\n adiw r30, 6\n"
/* With a at Y, and b beside it. */
#define LAST(turn) \
    "ldd r16, Y+4\n ldd r17, Y+5\n ldd r18, Y+6\n ldd r19, Y+7\n" turn \
    "ld r16, Y\n ldd r17, Y+1\n" HALVES_OF("r22", "r23") "st Y, r16\n std Y+1, r17\n std Y+4, r18\n std Y+5, r19\n" \
    "ldd r16, Y+2\n ldd r17, Y+3\n" HALVES_OF("r24", "r25") NEGATE "std Y+2, r16\n std Y+3, r17\n std Y+6, r18\n std Y+7, r19\n" \
    "adiw r28, 8\n"
#define LEVEL_CLOBBERS "r2", "r3", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "memory"

/* Block 1 has no neighbour, and its twiddle is an even block's. Each loop starts with it. */
static __attribute__((noinline)) void butterflies_avr(cell_t *cells)
{
    const cell_t *const end = cells + CELLS;
    for (uint8_t half = CELLS / 4; half > 1; half /= 2) {
        const cell_t *entry = twiddles + 2, *block = cells + 2 * half;
        __asm__ volatile(
            "   push r28\n push r29\n clr r2\n mov r4, %[half]\n ldi r20, 4\n mul r4, r20\n movw r6, r0\n"
            "   ldi r20, 181\n ldi r21, 181\n set\n"
            "0:" NEXT_BLOCK BLOCK(EVEN_TURN) "brtc 3f\n clt\n rjmp 4f\n"
            "3:" NEXT_BLOCK BLOCK(ODD_TURN)
            "4: cp r30, %A[end]\n cpc r31, %B[end]\n breq 5f\n"
            "   movw r28, r30\n movw r30, r26\n" NEXT_TWIDDLE "movw r26, r30\n movw r30, r28\n rjmp 0b\n"
            "5: pop r29\n pop r28\n clr r1\n"
            : "+x"(entry), "+z"(block) : [half] "l"(half), [end] "l"(end) : "r4", "r5", "r6", "r7", LEVEL_CLOBBERS);
    }
    const cell_t *entry = twiddles + 2;
    __asm__ volatile(
        "   push r28\n push r29\n clr r2\n movw r28, r26\n ldi r20, 181\n ldi r21, 181\n set\n"
        "0:" LAST(EVEN_TURN) "brtc 3f\n clt\n rjmp 4f\n"
        "3:" LAST(ODD_TURN)
        "4: cp r28, %A[end]\n cpc r29, %B[end]\n breq 5f\n" NEXT_TWIDDLE "rjmp 0b\n"
        "5: pop r29\n pop r28\n clr r1\n"
        : "+z"(entry) : "x"(cells + 2), [end] "l"(end) : LEVEL_CLOBBERS);
}
#define butterflies butterflies_avr

/* One part of a bin. It and its neighbours are raised by 2^15, so a sum's carry is its top bit. */
#define ADD_SQUARE(below0, below1, here0, here1) \
    "ld r16, X+\n ld r17, X+\n subi r17, 128\n add " below0 ", r16\n adc " below1 ", r17\n ror " below1 "\n ror " below0 "\n" \
    "movw r18, " here0 "\n sub r18, " below0 "\n sbc r19, " below1 "\n movw " below0 ", " here0 "\n movw " here0 ", r16\n" \
    "mul r18, r18\n movw r16, r0\n muls r19, r19\n add r4, r16\n adc r5, r17\n adc r6, r0\n adc r7, r1\n" \
    "fmulsu r19, r18\n sbc r7, r2\n add r5, r0\n adc r6, r1\n adc r7, r2\n"

static __attribute__((noinline)) void total_powers_avr(cell_t *cells)
{
    const uint16_t *offset = bin_offsets;
    __asm__ volatile(
        "   clr r2\n clr r4\n clr r5\n movw r6, r4\n ldi r20, 0\n ldi r21, 128\n movw r22, r20\n movw r24, r20\n movw r8, r20\n"
        "0: lpm r26, Z+\n lpm r27, Z+\n add r26, %A[cells]\n adc r27, %B[cells]\n"
        ADD_SQUARE("r20", "r21", "r22", "r23") ADD_SQUARE("r24", "r25", "r8", "r9")
        "   st -X, r7\n st -X, r6\n st -X, r5\n st -X, r4\n cp r30, %A[end]\n cpc r31, %B[end]\n brne 0b\n clr r1\n"
        : "+z"(offset) : [cells] "r"(cells), [end] "r"(bin_offsets + CELLS)
        : "r2", "r4", "r5", "r6", "r7", "r8", "r9", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "memory");
}
#define total_powers total_powers_avr

/* Shifts whole bytes and then bits, until the leading one has left. */
INLINE int log_energy_avr(uint32_t energy, int offset)
{
    uint8_t octave;
    __asm__(
        "   ldi %1, 32\n ori %A0, 1\n"
        "0: tst %D0\n brne 1f\n mov %D0, %C0\n mov %C0, %B0\n mov %B0, %A0\n clr %A0\n subi %1, 8\n rjmp 0b\n"
        "1: dec %1\n lsl %C0\n rol %D0\n brcc 1b\n"
        : "+d"(energy), "=&d"(octave));
    return offset + octave * 256 + flash_uint8(&logarithms[(uint8_t)(energy >> 24)]);
}
#define log_energy log_energy_avr
