// What outlasts the program: files in the current folder. $CUT is how many writes the power lasts.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef COUNT_WEAR
// For years of saves: cells stay in memory, and each erase of a cell or a sector is counted.
static unsigned long erases[1 << 16];
static inline void wear(size_t cell) { erases[cell]++; }
static inline void spend_a_write(void) {}
#else
static inline void wear(size_t cell) { (void)cell; }

static inline void spend_a_write(void)
{
    static int writes;
    FILE *log = fopen("writes.log", "a");
    fputc('w', log);
    fclose(log);
    if (getenv("CUT") && writes++ == atoi(getenv("CUT"))) _exit(9);
}
#endif

// Returns the file's size, or -1.
static inline long read_file(const char *name, void *bytes, size_t most)
{
    FILE *file = fopen(name, "rb");
    if (!file) return -1;
    if (bytes) (void)!fread(bytes, 1, most, file);
    fseek(file, 0, SEEK_END);
    const long size = ftell(file);
    fclose(file);
    return size;
}

static inline void write_file(const char *name, const void *bytes, size_t size)
{
    spend_a_write();
    FILE *file = fopen(name, access(name, F_OK) ? "wb" : "r+b");  // Quicker than emptying it first.
    (void)!ftruncate(fileno(file), (off_t)size);
    fwrite(bytes, 1, size, file);
    fclose(file);
}

static inline int remove_file(const char *name) { return spend_a_write(), remove(name) == 0; }

static inline uint8_t *cells(size_t size)
{
    static uint8_t bytes[8192];
    static int loaded;
    if (!loaded++) read_file("eeprom.bin", memset(bytes, 0xFF, size), size);
    return bytes;
}

static inline void keep_cells(size_t size)
{
#ifndef COUNT_WEAR
    write_file("eeprom.bin", cells(size), size);
#endif
    (void)size;
}
