/* Puts an ESP8266's tables apart, where meter.c allows only the reads that its flash does. */
SECTIONS { .irom 0x20200000 : { *(.irom.text.*) . = ALIGN(4); } }
INSERT AFTER .bss;
