/* The memory of the chip in emulator.c, which loads both sections and so needs no start-up code. */
ENTRY(main)
SECTIONS
{
    .flash 0x10000000 : { *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
    . = 0x20000000;
    .data : { *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
    __global_pointer$ = 0x20000800;
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
