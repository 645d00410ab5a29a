/* Start-up, receive() and reply() for qemu-xtensa, which offers Linux's system calls.
 * A call's number is in a2, and its arguments in a6, a3 and a4. */
#define READ 12
#define WRITE 13
#define EXIT 118

    .text
    .literal_position
    .global _start, receive, reply

    .align 4
_start:
    call0 main

    .align 4
receive:
    mov a4, a3
    mov a3, a2
    movi a6, 0
    movi a2, READ
    syscall
    bne a2, a4, finish
    ret
finish:
    movi a6, 0
    movi a2, EXIT
    syscall

    .align 4
reply:
    mov a4, a3
    mov a3, a2
    movi a6, 1
    movi a2, WRITE
    syscall
    ret
