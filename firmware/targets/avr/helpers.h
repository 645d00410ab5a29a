/* The AVR loops read x through X and weights through Z. They hold a weight in r19:r18, an input in
 * r21:r20, a product's sign in r22, zero in r23 and a count in r25:r24. Naming the registers, as
 * clobbers, lets them compile at every -O level. MUL writes r1, so each clears it at the end. */
#define LOOP_CLOBBERS "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "memory"
