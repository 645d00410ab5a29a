/* round_in_floats() for an AVR. It is exact as far as 16-bit codes go. */

/* The float subtraction and multiplication, each rounded as IEEE 754 has it, but with nothing packed
 * between them. A float's top byte holds its exponent, and the T flag holds the result's sign. */
static int32_t round_float(const float_encoding_t *encoding, float value)
{
    register uint32_t a __asm__("r22") = bits(value), b __asm__("r18");
    __asm__(
        "   lpm %A[b], Z+\n lpm %B[b], Z+\n lpm %C[b], Z+\n lpm %D[b], Z+\n subi %D[b], 0x80\n" /* b = -origin */
        "   bst %D[a], 7\n mov r27, %D[b]\n eor r27, %D[a]\n" /* r27 is negative if the signs differ. */
        "   mov r26, %D[b]\n lsl %C[a]\n rol %D[a]\n lsl %C[b]\n rol %D[b]\n"
        "   cp %A[a], %A[b]\n cpc %B[a], %B[b]\n cpc %C[a], %C[b]\n cpc %D[a], %D[b]\n brsh 1f\n"
        "   bst r26, 7\n movw r0, %A[a]\n movw %A[a], %A[b]\n movw %A[b], r0\n" /* Make a the larger. */
        "   movw r0, %C[a]\n movw %C[a], %C[b]\n movw %C[b], r0\n clr r1\n"
        "1: cp r1, %D[a]\n ror %C[a]\n cp r1, %D[b]\n ror %C[b]\n" /* The leading bits. */
        "   cpi %D[a], 255\n breq 7f\n cpi %D[a], 1\n brlo 8f\n cpi %D[b], 1\n adc %D[b], r1\n"
        /* Align b, with its lost bits in r26. The lowest of those is set if any below it was. */
        "   clr r26\n sub %D[b], %D[a]\n breq 3f\n neg %D[b]\n cpi %D[b], 26\n brlo 1f\n rjmp 6f\n"
        "1: ldi r26, 7\n and r26, %D[b]\n breq 2f\n mov r0, r26\n clr r26\n"
        "1: lsr %C[b]\n ror %B[b]\n ror %A[b]\n ror r26\n dec r0\n brne 1b\n"
        "2: subi %D[b], 8\n brlo 3f\n cpse r26, r1\n ori %A[b], 1\n"
        "   mov r26, %A[b]\n mov %A[b], %B[b]\n mov %B[b], %C[b]\n clr %C[b]\n rjmp 2b\n"
        "3: tst r27\n brmi 4f\n"
        "   add %A[a], %A[b]\n adc %B[a], %B[b]\n adc %C[a], %C[b]\n brcc 5f\n"
        "   ror %C[a]\n ror %B[a]\n ror %A[a]\n ror r26\n inc %D[a]\n brcc 5f\n ori r26, 1\n rjmp 5f\n"
        "7: ldi %C[a], 0x7F\n rjmp 9f\n" /* Beyond every code. */
        "8: clr %A[a]\n clr %B[a]\n movw %C[a], %A[a]\n rjmp 0f\n" /* Too small to count. */
        "4: neg r26\n sbc %A[a], %A[b]\n sbc %B[a], %B[b]\n sbc %C[a], %C[b]\n brmi 5f\n breq 8b\n"
        "1: dec %D[a]\n breq 8b\n lsl r26\n rol %A[a]\n rol %B[a]\n rol %C[a]\n brpl 1b\n"
        "5: sbrc %A[a], 0\n ori r26, 1\n cpi r26, 0x81\n" /* Round, with a tie to even. */
        "   sbci %A[a], -1\n sbci %B[a], -1\n sbci %C[a], -1\n brmi 1f\n ldi %C[a], 0x80\n inc %D[a]\n"
        "1: cpi %D[a], 255\n breq 7b\n"
        "6: lpm %A[b], Z+\n lpm %B[b], Z+\n lpm %C[b], Z+\n lpm %D[b], Z\n" /* b = twice_gain */
        "   lsl %C[b]\n rol %D[b]\n sec\n ror %C[b]\n"
        "   add %D[a], %D[b]\n clr %D[b]\n rol %D[b]\n subi %D[a], 253\n sbci %D[b], 0\n brlo 8b\n"
        "   cpi %D[a], 18\n cpc %D[b], r1\n brlo 1f\n rjmp 7b\n"
        /* The top four bytes of the product go in Z and X. b's top byte is zero. */
        "1: mul %A[a], %A[b]\n mov r30, r1\n mul %B[a], %B[b]\n movw r26, r0\n"
        "   mul %A[a], %B[b]\n add r30, r0\n adc r26, r1\n adc r27, %D[b]\n"
        "   mul %B[a], %A[b]\n add r30, r0\n adc r26, r1\n adc r27, %D[b]\n"
        "   mul %C[a], %C[b]\n movw r30, r0\n"
        "   mul %A[a], %C[b]\n add r26, r0\n adc r27, r1\n adc r30, %D[b]\n adc r31, %D[b]\n"
        "   mul %C[a], %A[b]\n add r26, r0\n adc r27, r1\n adc r30, %D[b]\n adc r31, %D[b]\n"
        "   mul %B[a], %C[b]\n add r27, r0\n adc r30, r1\n adc r31, %D[b]\n"
        "   mul %C[a], %B[b]\n add r27, r0\n adc r30, r1\n adc r31, %D[b]\n clr __zero_reg__\n"
        "   ldi %A[b], 64\n sbrc r31, 7\n ldi %A[b], 128\n" /* Half of a float's last place. */
        "   add r26, %A[b]\n adc r27, r1\n adc r30, r1\n adc r31, r1\n"
        /* Shift it right by 32 less a's top byte. The last bit to go rounds. */
        "   mov %A[a], r27\n mov %B[a], r30\n mov %C[a], r31\n subi %D[a], 24\n rjmp 2f\n"
        "1: mov %A[a], %B[a]\n mov %B[a], %C[a]\n clr %C[a]\n subi %D[a], -8\n"
        "2: cpi %D[a], -8\n brlt 1b\n"
        "1: lsr %C[a]\n ror %B[a]\n ror %A[a]\n inc %D[a]\n brne 1b\n"
        "   adc %A[a], r1\n adc %B[a], r1\n adc %C[a], r1\n"
        "9: clr %D[a]\n brtc 0f\n"
        "   com %D[a]\n com %C[a]\n com %B[a]\n neg %A[a]\n sbci %B[a], -1\n sbci %C[a], -1\n sbci %D[a], -1\n"
        "0:\n"
        : [a] "+&d"(a), [b] "=&d"(b), "+&z"(encoding)
        :
        : "r26", "r27");
    return (int32_t)a;
}
