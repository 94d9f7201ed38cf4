/* What each CPU type provides, from the folder of its name. Safe in a signal handler. */
#ifndef PROF_UNWIND_CPU_H
#define PROF_UNWIND_CPU_H

#include "base/safe_read.h"
#include "base/signal_names.h"
#include "cpu_type.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

struct registers {
    uintptr_t pc;
    uintptr_t values[CPU_REGISTER_COUNT];
    uint32_t known; /* bit n: values[n] holds the register */
};

/* Where a thread was when a signal reached it. */
enum interruption {
    INTERRUPTED_IN_USER_CODE,
    INTERRUPTED_PERHAPS_IN_FAULT, /* the registers do not tell a fault from user code */
    INTERRUPTED_IN_KERNEL,        /* in a system call or a fault, so the signal came at its end */
    INTERRUPTED_BY_UNBLOCKING,    /* the signal was blocked, and had waited for this moment */
    INTERRUPTED_PERHAPS_LATE,     /* in a system call, which may or may not have unblocked it */
};

/* The part of a signal frame that holds registers, from the stack pointer of its trampoline. */
extern const size_t cpu_signal_frame_size;

/* The code of a signal trampoline. Its system call starts at CPU_SIGNAL_RETURN_CALL. */
extern const uint8_t cpu_signal_return[CPU_SIGNAL_RETURN_SIZE];

void cpu_registers_of_context(struct registers *registers, const ucontext_t *context);
void cpu_registers_of_signal_frame(struct registers *registers, const void *frame);

enum interruption cpu_interruption(const ucontext_t *context, int signal_number);

/* For a thread that has just changed its signal mask, and got the old one at this address (or 0).
 */
static inline enum interruption interruption_after_mask(uintptr_t old_mask, int signal_number)
{
    uint64_t mask;
    if (!old_mask || !safe_read(&mask, old_mask, sizeof mask)) {
        return INTERRUPTED_PERHAPS_LATE;
    }
    return mask & signal_bit(signal_number) ? INTERRUPTED_BY_UNBLOCKING : INTERRUPTED_IN_KERNEL;
}

/* `before` holds the CPU_LONGEST_CALL bytes before `address`. Tells whether they can end in a
 * call, and sets `target` for a direct one, or else to 0. */
bool cpu_follows_call(const uint8_t *before, uintptr_t address, uintptr_t *target);

/* Where this code starts to set up a frame pointer, by pushing the caller's; or `size`. */
size_t cpu_find_frame_setup(const uint8_t *code, size_t size);

static inline bool cpu_has_frame_setup(const uint8_t *code, size_t size)
{
    return cpu_find_frame_setup(code, size) < size;
}

/* How far the start of a function moves the stack pointer below its frame pointer, at least. */
size_t cpu_least_frame_size(const uint8_t *code, size_t size);

/* Whether this code moves the stack pointer by an amount that only the run decides. */
bool cpu_may_grow_frame(const uint8_t *code, size_t size);

/* Whether the frame pointer already belongs to the caller again at the instruction that starts with
 * these CPU_RETURN_SIZE bytes. */
bool cpu_is_return(const uint8_t *code);

/* Where the PLT stub with these CPU_LONGEST_STUB bytes finds its target, or 0 if it is none. */
uintptr_t cpu_slot_of_stub(const uint8_t *code, uintptr_t address);

/* How many of those bytes are the stub's own instructions. */
size_t cpu_stub_size(const uint8_t *code);

#endif
