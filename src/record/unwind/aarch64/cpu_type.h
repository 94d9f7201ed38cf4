/* The registers of aarch64, by their DWARF numbers, which libunwind uses too. */
#ifndef PROF_UNWIND_AARCH64_CPU_TYPE_H
#define PROF_UNWIND_AARCH64_CPU_TYPE_H

#include <elf.h>
#include <stdint.h>
#include <sys/ucontext.h>

#define CPU_SIGNAL_HANDLER
#define CPU_LIBUNWIND_FILE "libunwind-aarch64.so.8"
#define CPU_FIRST_SAFE_TIMERS "5.16" /* Linux; see sampler/kernel_timers.h */

/* The registers that a call preserves, the frame pointer first. */
#define CPU_SAVED_REGISTERS 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28

enum {
    CPU_ELF_MACHINE = EM_AARCH64,
    CPU_REGISTER_COUNT = 32,
    CPU_FP = 29,
    CPU_LINK = 30,
    CPU_SP = 31,
    CPU_SAVED_COUNT = 11,
    CPU_RED_ZONE = 0,
    CPU_LONGEST_CALL = 4,
    CPU_LONGEST_STUB = 24,
    CPU_PUSH_FP_SIZE = 4,
    CPU_RETURN_SIZE = 4,
    CPU_SIGNAL_RETURN_SIZE = 8,
    CPU_SIGNAL_RETURN_CALL = 4,

    /* A call leaves the return address in the link register. */
    CPU_RETURN_BASE = CPU_LINK,
    CPU_CALL_PUSH_SIZE = 0,

    CPU_SIGNS_RETURN_ADDRESSES = 1,
    CPU_HAS_SIGNAL_UNWIND_DATA = 0,
    CPU_HAS_MAPPING_SYMBOLS = 1, /* $x and $d, which mark code and data */
};

/* Takes the pointer authentication code out. This is xpaclri, which older CPUs pass over. */
static inline uintptr_t cpu_strip_signature(uintptr_t return_address)
{
    __asm__("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(return_address) : : "x30");
    return return_address;
}

static inline uintptr_t cpu_context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline uintptr_t cpu_context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline uintptr_t cpu_context_fp(const ucontext_t *context)
{
    return context->uc_mcontext.regs[CPU_FP];
}

#endif
