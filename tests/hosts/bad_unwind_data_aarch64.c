/* The spinners of bad_unwind_data.c. */
#define FUNCTION(name, start, end)                                                                 \
    ".globl " name "\n.type " name ", @function\n" name ":\n hint #34\n" start                     \
    "1: subs x0, x0, #1\n b.ne 1b\n" end ".size " name ", . - " name "\n"

#define PUSH "stp x29, x30, [sp, #-32]!\n"
#define POP "ldp x29, x30, [sp], #32\n"

/* clang-format off */
__asm__(".pushsection .text\n"
    FUNCTION("hot_no_data", PUSH "mov x29, x1\n mov x30, x1\n", POP "ret\n")
    FUNCTION("hot_no_data_no_frame", "", "ret\n")
    FUNCTION("hot_frame_pointer", PUSH "mov x29, sp\n", POP "ret\n")
    FUNCTION("hot_unnoted_push", ".cfi_startproc\n" PUSH "mov x30, x1\n", POP "ret\n .cfi_endproc\n")
    FUNCTION("hot_huge_frame", ".cfi_startproc\n .cfi_def_cfa_offset 8000000\n", "ret\n .cfi_endproc\n")
    FUNCTION("hot_wild_base", ".cfi_startproc\n .cfi_def_cfa x1, 16\n", "ret\n .cfi_endproc\n")
    FUNCTION("hot_own_caller", ".cfi_startproc\n" PUSH "bl 1f\n", POP "ret\n .cfi_endproc\n")
    /* The frame's base is an expression that jumps back to its own start. */
    FUNCTION("hot_endless_rule", ".cfi_startproc\n .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff\n",
             "ret\n .cfi_endproc\n")
    ".popsection\n");
/* clang-format on */
