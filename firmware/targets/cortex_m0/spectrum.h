/* The spectrum's loops need every low register, so each is a whole function. */
#define WHOLE_FUNCTION static __attribute__((naked, noinline, used))
#define IN_REGISTER __attribute__((unused))

/* Scales both parts of a cell at once. Flipping the lower's sign by r2 keeps a borrow from the upper,
 * ip is minus the lowest, and a rotation by r3 and a mask in r4 shift either way. */
#define SCALE(word) "eors " word ", r2\n add " word ", ip\n rors " word ", r3\n ands " word ", r4\n"
#define SCALE_AND_FOLD(at) \
    "ldr r5, [r0, #" #at "]\n" SCALE("r5") "lsrs r6, r5, #16\n subs r7, r5, r6\n adds r5, r6\n strh r5, [r0, #" #at "]\n" \
    "ldr r5, [r1, #" #at "]\n strh r7, [r1, #" #at "]\n" SCALE("r5") \
    "lsrs r6, r5, #16\n subs r7, r5, r6\n adds r5, r6\n strh r5, [r0, #" #at " + 2]\n strh r7, [r1, #" #at " + 2]\n"

WHOLE_FUNCTION void first_fold(IN_REGISTER cell_t *lower, IN_REGISTER cell_t *upper, IN_REGISTER uint32_t lowest, IN_REGISTER int right)
{
    __asm__ volatile(
        "   .syntax unified\n push {r4-r7, lr}\n mov lr, r1\n negs r2, r2\n mov ip, r2\n movs r2, #1\n lsls r2, #15\n"
        "   movs r4, #3\n lsls r4, #14\n lsls r5, r4, #16\n orrs r4, r5\n mvns r4, r4\n"
        "0:" SCALE_AND_FOLD(0) SCALE_AND_FOLD(4) SCALE_AND_FOLD(8) SCALE_AND_FOLD(12)
        "   adds r0, #16\n adds r1, #16\n cmp r0, lr\n bne 0b\n pop {r4-r7, pc}\n");
}

INLINE void fold_m0(cell_t *cells, int lowest, int gain)
{
    first_fold(cells, cells + CELLS / 2, ((uint16_t)lowest * 0x10001u) ^ 0x8000, -gain & 31);
    fold_from(cells, CELLS / 4);
}
#undef fold
#define fold fold_m0

/* Three products make the complex one: r2 is the twiddle's cosine, r3 its sine plus that, and r4
 * its sine less that. */
#define NEXT_TWIDDLE(from) "ldm " from "!, {r4}\n sxth r2, r4\n asrs r4, #16\n adds r3, r4, r2\n subs r4, r2\n"
#define PART(term, a, b, mirror) \
    "ldrh r7, [" a "]\n sxth r7, r7\n subs " term ", r7, " term "\n asrs " term ", #1\n subs r7, " term "\n" \
    mirror "strh r7, [" a "]\n strh " term ", [" b "]\n"
#define BUTTERFLY(a, b, mirror) \
    "ldr r6, [" b "]\n sxth r5, r6\n asrs r6, #16\n adds r7, r5, r6\n muls r7, r2\n muls r6, r3\n muls r5, r4\n" \
    "subs r6, r7, r6\n adds r5, r7\n asrs r6, #8\n asrs r5, #8\n" PART("r6", a, b, "") PART("r5", a "+2", b "+2", mirror)

/* r0 and r1 walk through the halves of a block, until r0 is at lr. ip reads the twiddles. */
WHOLE_FUNCTION void level(IN_REGISTER cell_t *lower, IN_REGISTER cell_t *upper, IN_REGISTER const cell_t *entry, IN_REGISTER cell_t *end)
{
    __asm__ volatile(
        "   .syntax unified\n push {r3-r7, lr}\n mov r5, r2\n"
        "0:" NEXT_TWIDDLE("r5") "mov ip, r5\n mov lr, r1\n"
        "1:" BUTTERFLY("r0, #0", "r1, #0", "") BUTTERFLY("r0, #4", "r1, #4", "")
        "   adds r0, #8\n adds r1, #8\n cmp r0, lr\n bne 1b\n"
        "   subs r2, r1, r0\n movs r0, r1\n adds r1, r2\n mov r5, ip\n ldr r3, [sp]\n cmp r0, r3\n bne 0b\n"
        "   pop {r3-r7, pc}\n");
}

WHOLE_FUNCTION void last_level(IN_REGISTER cell_t *block, IN_REGISTER const cell_t *entry, IN_REGISTER cell_t *end)
{
    __asm__ volatile(
        "   .syntax unified\n push {r4-r7, lr}\n mov ip, r2\n"
        "0:" NEXT_TWIDDLE("r1") BUTTERFLY("r0, #0", "r0, #4", "negs r5, r5\n") "adds r0, #8\n cmp r0, ip\n bne 0b\n"
        "   pop {r4-r7, pc}\n");
}

INLINE void butterflies_m0(cell_t *cells)
{
    for (int half = CELLS / 4; half > 1; half /= 2) {
        level(cells + 2 * half, cells + 3 * half, twiddles + 1, cells + CELLS);
    }
    last_level(cells + 2, twiddles + 1, cells + CELLS);
}
#undef butterflies
#define butterflies butterflies_m0

/* r1 points to the cell above. Three pairs of registers take turns to hold the bins. */
#define SQUARE(below, here, above) \
    "adds " below ", " above "\n asrs " below ", #1\n subs " below ", " here ", " below "\n muls " below ", " below "\n"
#define ADD_POWER_AT(i, below_re, below_im, re, im, above_re, above_im) \
    #i ": ldrh r1, [r0, #2 * " #i "]\n add r1, ip\n ldr " above_im ", [r1]\n sxth " above_re ", " above_im "\n asrs " above_im ", #16\n" \
    SQUARE(below_re, re, above_re) SQUARE(below_im, im, above_im) \
    "adds " below_re ", " below_im "\n add " below_re ", lr\n mov lr, " below_re "\n str " below_re ", [r1]\n"
#define ADD_THREE_POWERS(i, j, k) \
    ADD_POWER_AT(i, "r2", "r3", "r4", "r5", "r6", "r7") ADD_POWER_AT(j, "r4", "r5", "r6", "r7", "r2", "r3") \
    ADD_POWER_AT(k, "r6", "r7", "r2", "r3", "r4", "r5")
#if CELLS % 6 == 2 /* The first turn is a short one. */
#define ENTER "subs r0, #8\n b 4f\n"
#else
#define ENTER "subs r0, #4\n b 2f\n"
#endif

/* r0 reads the offsets. ip points to the cells, and lr is the total. */
WHOLE_FUNCTION void walk_bins(IN_REGISTER const uint16_t *offsets, IN_REGISTER cell_t *cells, IN_REGISTER const uint16_t *end)
{
    __asm__ volatile(
        "   .syntax unified\n push {r2, r4-r7, lr}\n mov ip, r1\n"
        "   movs r2, #0\n movs r3, #0\n movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0\n mov lr, r2\n" ENTER
        ADD_THREE_POWERS(0, 1, 2) ADD_THREE_POWERS(3, 4, 5)
        "   adds r0, #12\n ldr r1, [sp]\n cmp r0, r1\n bne 0b\n pop {r2, r4-r7, pc}\n");
}
#undef total_powers
#define total_powers(cells) walk_bins(bin_offsets, cells, bin_offsets + CELLS)
