/* The registers of x86-64, by their DWARF numbers, which libunwind uses too. */
#ifndef PROF_UNWIND_X86_64_CPU_TYPE_H
#define PROF_UNWIND_X86_64_CPU_TYPE_H

#include <elf.h>
#include <stdint.h>
#include <sys/ucontext.h>

#define CPU_LIBUNWIND_FILE "libunwind-x86_64.so.8"
#define CPU_FIRST_SAFE_TIMERS "5.9" /* Linux; see sampler/kernel_timers.h */

/* qemu-user 7.2 enters a signal handler with a misaligned stack. */
#define CPU_SIGNAL_HANDLER __attribute__((force_align_arg_pointer))

/* The registers that a call preserves, the frame pointer first. */
#define CPU_SAVED_REGISTERS 6, 3, 12, 13, 14, 15

enum {
    CPU_ELF_MACHINE = EM_X86_64,
    CPU_REGISTER_COUNT = 16,
    CPU_FP = 6,
    CPU_SP = 7,
    CPU_SAVED_COUNT = 6,
    CPU_RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
    CPU_LONGEST_CALL = 7,
    CPU_LONGEST_STUB = 16,
    CPU_PUSH_FP_SIZE = 1,
    CPU_RETURN_SIZE = 1,
    CPU_SIGNAL_RETURN_SIZE = 9,
    CPU_SIGNAL_RETURN_CALL = 7,

    /* A call leaves the return address on the stack. */
    CPU_RETURN_BASE = CPU_SP,
    CPU_CALL_PUSH_SIZE = 8,

    CPU_SIGNS_RETURN_ADDRESSES = 0,
    CPU_HAS_SIGNAL_UNWIND_DATA = 1,
    CPU_HAS_MAPPING_SYMBOLS = 0,
};

static inline uintptr_t cpu_strip_signature(uintptr_t return_address)
{
    return return_address;
}

static inline uintptr_t cpu_context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t cpu_context_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t cpu_context_fp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RBP];
}

#endif
