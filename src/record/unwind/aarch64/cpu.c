#include "unwind/cpu.h"

#include "base/safe_read.h"
#include "unwind/aarch64/instruction.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

enum {
    CALL_NUMBER_REGISTER = 8,
    CALL_NUMBER_LIMIT = 1024,
};

#define PUSH_FRAME_RECORD 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */

/* The kernel's frame starts with the signal's information. */
const size_t cpu_signal_frame_size = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pstate);

/* mov x8, #SYS_rt_sigreturn; svc #0 */
const uint8_t cpu_signal_return[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

__attribute__((no_sanitize("address", "thread", "alignment"))) void
cpu_registers_of_context(struct registers *registers, const ucontext_t *context)
{
    /* Volatile, so that this never becomes a memcpy that a sanitizer watches. */
    const volatile mcontext_t *saved = &context->uc_mcontext;
    for (int i = 0; i < CPU_SP; i++) {
        registers->values[i] = saved->regs[i];
    }
    registers->values[CPU_SP] = saved->sp;
    registers->pc = saved->pc;
    registers->known = UINT32_MAX;
}

void cpu_registers_of_signal_frame(struct registers *registers, const void *frame)
{
    cpu_registers_of_context(registers, (const void *)((const siginfo_t *)frame + 1));
}

/* No register shows it, so the code must be read; the first test mostly saves that. */
static bool follows_system_call(const mcontext_t *saved)
{
    instruction before;
    return saved->regs[CALL_NUMBER_REGISTER] < CALL_NUMBER_LIMIT &&
           safe_read(&before, saved->pc - sizeof before, sizeof before) && before == SYSTEM_CALL;
}

/* A page fault leaves no trace in the context, so it counts as user code. */
enum interruption cpu_interruption(const ucontext_t *context, int signal_number)
{
    const mcontext_t *saved = &context->uc_mcontext;
    /* A call such as ppoll unblocks signals for a while; the mask here is the one from before. */
    if (context->uc_sigmask.__val[0] >> (signal_number - 1) & 1) {
        return INTERRUPTED_BY_UNBLOCKING;
    }
    if (!follows_system_call(saved)) {
        return INTERRUPTED_PERHAPS_IN_FAULT;
    }
    if ((long)saved->regs[0] == -EINTR) { /* a handler of the host's has just run */
        return INTERRUPTED_PERHAPS_LATE;
    }
    /* The result has replaced the first argument, which said whether to block or to unblock. */
    bool has_set_mask = saved->regs[CALL_NUMBER_REGISTER] == SYS_rt_sigprocmask &&
                        saved->regs[0] == 0 && saved->regs[1] != 0;
    return has_set_mask ? interruption_after_mask(saved->regs[2], signal_number)
                        : INTERRUPTED_IN_KERNEL;
}

bool cpu_follows_call(const uint8_t *before, uintptr_t address, uintptr_t *target)
{
    instruction call = instruction_at(before);
    *target = is_direct_call(call) ? destination_of(call, address - sizeof call) : 0;
    return address % sizeof call == 0 && (is_direct_call(call) || is_indirect_call(call));
}

static bool sets_from_sp(instruction word, unsigned number)
{
    return adds_constant(word) && base_register(word) == CPU_SP && target_register(word) == number;
}

size_t cpu_find_frame_setup(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i + 2 * sizeof(instruction) <= size; i += sizeof(instruction)) {
        if (instruction_at(code + i) == PUSH_FRAME_RECORD &&
            sets_from_sp(instruction_at(code + i + sizeof(instruction)), CPU_FP)) {
            return i;
        }
    }
    return size;
}

size_t cpu_least_frame_size(const uint8_t *code, size_t size)
{
    bool has_set_fp = false;
    size_t below_fp = 0;
    for (size_t i = 0; i + sizeof(instruction) <= size; i += sizeof(instruction)) {
        instruction word = instruction_at(code + i);
        if (is_direct_jump(word) || is_direct_call(word) || is_branch_to_register(word) ||
            (has_set_fp && is_conditional_jump(word))) {
            break;
        }
        if (sets_from_sp(word, CPU_FP) && added_constant(word) >= 0) {
            has_set_fp = true;
            below_fp = (size_t)added_constant(word);
        } else if (has_set_fp && sets_from_sp(word, CPU_SP) && added_constant(word) < 0) {
            below_fp += (size_t)-added_constant(word);
        }
    }
    return below_fp;
}

bool cpu_may_grow_frame(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i + sizeof(instruction) <= size; i += sizeof(instruction)) {
        instruction word = instruction_at(code + i);
        bool moves_register = adds_constant(word) && base_register(word) < CPU_FP;
        if (target_register(word) == CPU_SP && (moves_register || may_write_sp(word))) {
            return true;
        }
    }
    return false;
}

bool cpu_is_return(const uint8_t *code)
{
    return is_return(instruction_at(code));
}

/* adrp x16, page; ldr x17, [x16, #offset], perhaps after bti c. */
uintptr_t cpu_slot_of_stub(const uint8_t *code, uintptr_t address)
{
    size_t at = instruction_at(code) == 0xd503245fU ? sizeof(instruction) : 0;
    instruction page = instruction_at(code + at);
    instruction load = instruction_at(code + at + sizeof(instruction));
    if ((page & 0x9f00001fU) != 0x90000010U || (load & 0xffc003ffU) != 0xf9400211U) {
        return 0;
    }
    intptr_t pages = (intptr_t)signed_bits_of(page, 5, 19) * 4 + (intptr_t)bits_of(page, 29, 2);
    return ((address + at) / SMALLEST_PAGE + (uintptr_t)pages) * SMALLEST_PAGE +
           bits_of(load, 10, 12) * sizeof(uintptr_t);
}

/* It ends in br x17. */
size_t cpu_stub_size(const uint8_t *code)
{
    for (size_t at = 0; at < CPU_LONGEST_STUB; at += sizeof(instruction)) {
        if (instruction_at(code + at) == 0xd61f0220U) {
            return at + sizeof(instruction);
        }
    }
    return 0;
}
