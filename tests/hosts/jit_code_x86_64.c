/* The code that jit_code.c generates. */
#include <stddef.h>

const unsigned char generated_code[] = {
    0x55,             /*    push %rbp      */
    0x53,             /*    push %rbx      */
    0x57,             /*    push %rdi      */
    0x48, 0x89, 0xfd, /*    mov  %rdi,%rbp */
    0x31, 0xdb,       /*    xor  %ebx,%ebx */
    0x48, 0x01, 0xf3, /* 1: add  %rsi,%rbx */
    0x48, 0xff, 0xce, /*    dec  %rsi      */
    0x75, 0xf8,       /*    jnz  1b        */
    0xff, 0xd2,       /*    call *%rdx     */
    0x48, 0x01, 0xd8, /*    add  %rbx,%rax */
    0x5f,             /*    pop  %rdi      */
    0x5b,             /*    pop  %rbx      */
    0x5d,             /*    pop  %rbp      */
    0xc3,             /*    ret            */
};

const size_t generated_code_size = sizeof generated_code;
