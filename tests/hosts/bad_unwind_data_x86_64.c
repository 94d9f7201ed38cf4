/* The spinners of bad_unwind_data.c. */
#define FUNCTION(name, start, end)                                                                 \
    ".globl " name "\n.type " name ", @function\n" name ":\n" start "1: dec %rdi\n jnz 1b\n" end   \
    ".size " name ", . - " name "\n"

/* clang-format off */
__asm__(".pushsection .text\n"
    FUNCTION("hot_no_data", "push %rbp\n mov %rsi, %rbp\n", "pop %rbp\n ret\n")
    FUNCTION("hot_no_data_no_frame", ".fill 32, 1, 0x90\n", "ret\n")
    FUNCTION("hot_frame_pointer", "push %rbp\n mov %rsp, %rbp\n", "pop %rbp\n ret\n")
    FUNCTION("hot_unnoted_push", ".cfi_startproc\n push %rsi\n", "pop %rsi\n ret\n .cfi_endproc\n")
    FUNCTION("hot_huge_frame", ".cfi_startproc\n .cfi_def_cfa_offset 8000000\n", "ret\n .cfi_endproc\n")
    FUNCTION("hot_wild_base", ".cfi_startproc\n .cfi_def_cfa %rsi, 8\n", "ret\n .cfi_endproc\n")
    FUNCTION("hot_own_caller", ".cfi_startproc\n .cfi_def_cfa_offset 0\n .cfi_same_value %rip\n",
             "ret\n .cfi_endproc\n")
    /* The frame's base is an expression that jumps back to its own start. */
    FUNCTION("hot_endless_rule", ".cfi_startproc\n .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff\n",
             "ret\n .cfi_endproc\n")
    ".popsection\n");
/* clang-format on */
