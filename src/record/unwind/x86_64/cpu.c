#include "unwind/cpu.h"

#include "base/safe_read.h"

#include <errno.h>
#include <signal.h>

enum {
    RESUME_FLAG = 1 << 16, /* set in the flags that a fault saves */
    KERNEL_SIGSET_SIZE = 8,
    CALL_DIRECT = 0xe8,
    CALL_DIRECT_SIZE = 5,
    CALL_INDIRECT = 0xff,
    REPEAT_PREFIX = 0xf3,
    WIDE_PREFIX = 0x48,
    PUSH_RBP = 0x55,
    RETURN = 0xc3,
};

const size_t cpu_signal_frame_size = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP + 1]);

/* mov $SYS_rt_sigreturn,%rax; syscall */
const uint8_t cpu_signal_return[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};

__attribute__((no_sanitize("address", "thread", "alignment"))) void
cpu_registers_of_signal_frame(struct registers *registers, const void *frame)
{
    static const uint8_t places[CPU_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    const greg_t *saved = ((const ucontext_t *)frame)->uc_mcontext.gregs;
    for (int i = 0; i < CPU_REGISTER_COUNT; i++) {
        registers->values[i] = (uintptr_t)saved[places[i]];
    }
    registers->pc = (uintptr_t)saved[REG_RIP];
    registers->known = (1U << CPU_REGISTER_COUNT) - 1;
}

void cpu_registers_of_context(struct registers *registers, const ucontext_t *context)
{
    cpu_registers_of_signal_frame(registers, context);
}

/* The call's number is gone by now, so rt_sigprocmask is recognised by its arguments. */
static enum interruption place_after_call(const greg_t *saved, int signal_number)
{
    if (saved[REG_RAX] == -EINTR) { /* a handler of the host's has just run */
        return INTERRUPTED_PERHAPS_LATE;
    }
    bool can_unblock = saved[REG_RDI] == SIG_UNBLOCK || saved[REG_RDI] == SIG_SETMASK;
    if (!can_unblock || saved[REG_RAX] != 0 || saved[REG_R10] != KERNEL_SIGSET_SIZE) {
        return INTERRUPTED_IN_KERNEL;
    }
    return interruption_after_mask((uintptr_t)saved[REG_RDX], signal_number);
}

/* A string instruction that is under way sets the resume flag too. */
static bool is_repeating(uintptr_t pc)
{
    uint8_t code[3];
    if (!safe_read(code, pc, sizeof code) || code[0] != REPEAT_PREFIX) {
        return false;
    }
    uint8_t operation = code[1] == WIDE_PREFIX ? code[2] : code[1];
    return operation >= 0xa4 && operation <= 0xaf;
}

enum interruption cpu_interruption(const ucontext_t *context, int signal_number)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    /* A call such as ppoll unblocks signals for a while; the mask here is the one from before. */
    if (context->uc_sigmask.__val[0] >> (signal_number - 1) & 1) {
        return INTERRUPTED_BY_UNBLOCKING;
    }
    /* The syscall instruction leaves its return address in rcx. */
    if (saved[REG_RCX] == saved[REG_RIP]) {
        return place_after_call(saved, signal_number);
    }
    if (!(saved[REG_EFL] & RESUME_FLAG)) {
        return INTERRUPTED_IN_USER_CODE;
    }
    return is_repeating((uintptr_t)saved[REG_RIP]) ? INTERRUPTED_PERHAPS_IN_FAULT
                                                   : INTERRUPTED_IN_KERNEL;
}

/* The size of the indirect call that starts at `code`, or 0. `available` is at least 2. */
static size_t indirect_call_size(const uint8_t *code, size_t available)
{
    unsigned mode = code[1] >> 6;
    unsigned operation = (code[1] >> 3) & 7;
    unsigned base = code[1] & 7;
    if (code[0] != CALL_INDIRECT || operation != 2) {
        return 0;
    }
    if (mode == 3) {
        return 2;
    }
    size_t size = 2;
    if (base == 4) { /* an index byte follows, and names the base */
        base = available > 2 ? code[2] & 7U : 0;
        size++;
    }
    if (mode == 1) {
        return size + 1;
    }
    return mode == 2 || base == 5 ? size + 4 : size;
}

bool cpu_follows_call(const uint8_t *before, uintptr_t address, uintptr_t *target)
{
    const uint8_t *end = before + CPU_LONGEST_CALL;
    *target = 0;
    if (end[-CALL_DIRECT_SIZE] == CALL_DIRECT) {
        int32_t distance;
        __builtin_memcpy(&distance, end - sizeof distance, sizeof distance);
        *target = address + (uintptr_t)(intptr_t)distance;
        return true;
    }
    for (size_t size = 2; size <= CPU_LONGEST_CALL; size++) {
        if (indirect_call_size(end - size, size) == size) {
            return true;
        }
    }
    return false;
}

size_t cpu_find_frame_setup(const uint8_t *code, size_t size)
{
    /* push %rbp, then either encoding of mov %rsp,%rbp */
    for (size_t i = 0; i + 4 <= size; i++) {
        bool moves = (code[i + 2] == 0x89 && code[i + 3] == 0xe5) ||
                     (code[i + 2] == 0x8b && code[i + 3] == 0xec);
        if (code[i] == PUSH_RBP && code[i + 1] == WIDE_PREFIX && moves) {
            return i;
        }
    }
    return size;
}

/* sub $n,%rsp in either width, or add $-128,%rsp. Returns 0 for any other instruction. */
static size_t stack_reserved_by(const uint8_t *code, size_t size)
{
    int32_t amount = 0;
    if (size >= 4 && code[0] == WIDE_PREFIX && code[1] == 0x83 && code[2] == 0xec) {
        amount = code[3] < 0x80 ? code[3] : 0;
    } else if (size >= 4 && code[0] == WIDE_PREFIX && code[1] == 0x83 && code[2] == 0xc4) {
        amount = code[3] == 0x80 ? 0x80 : 0;
    } else if (size >= 7 && code[0] == WIDE_PREFIX && code[1] == 0x81 && code[2] == 0xec) {
        __builtin_memcpy(&amount, code + 3, sizeof amount);
    }
    return amount > 0 ? (size_t)amount : 0;
}

size_t cpu_least_frame_size(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i < size && code[i] != CALL_DIRECT; i++) {
        size_t reserved = stack_reserved_by(code + i, size - i);
        if (reserved) {
            return reserved % sizeof(uintptr_t) == 0 ? reserved : 0;
        }
    }
    return 0;
}

bool cpu_may_grow_frame(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i + 3 <= size; i++) {
        bool is_wide = code[i] == WIDE_PREFIX || code[i] == (WIDE_PREFIX | 4);
        bool sets_rsp = is_wide && (code[i + 2] & 0xc7) == 0xc4;
        bool is_from_rbp = code[i] == WIDE_PREFIX && code[i + 2] == 0xec;
        bool subtracts_register = code[i + 1] == 0x29;
        bool moves_register = code[i + 1] == 0x89 && !is_from_rbp;
        bool aligns = (code[i + 1] == 0x83 || code[i + 1] == 0x81) && code[i + 2] == 0xe4;
        if (sets_rsp && (subtracts_register || moves_register || aligns)) {
            return true;
        }
    }
    return false;
}

bool cpu_is_return(const uint8_t *code)
{
    return code[0] == RETURN;
}

/* jmp *slot(%rip), perhaps after endbr64 and a prefix. */
enum { STUB_JUMP_SIZE = 6 };

/* Before it may come endbr64, and then either MPX's prefix or mold's `mov $index, %r11d`. */
static size_t start_of_stub_jump(const uint8_t *code)
{
    enum { LANDING_PAD_SIZE = 4, BOUNDS_PREFIX = 0xf2, MOVE_SIZE = 6 };
    size_t at = code[0] == REPEAT_PREFIX ? LANDING_PAD_SIZE : 0;
    return at + (code[at] == 0x41 && code[at + 1] == 0xbb ? MOVE_SIZE : code[at] == BOUNDS_PREFIX);
}

uintptr_t cpu_slot_of_stub(const uint8_t *code, uintptr_t address)
{
    size_t at = start_of_stub_jump(code);
    int32_t distance;
    __builtin_memcpy(&distance, code + at + 2, sizeof distance);
    bool is_jump = code[at] == 0xff && code[at + 1] == 0x25;
    return is_jump ? address + at + STUB_JUMP_SIZE + (uintptr_t)(intptr_t)distance : 0;
}

/* One that is bound lazily goes on to push its index. */
size_t cpu_stub_size(const uint8_t *code)
{
    size_t size = start_of_stub_jump(code) + STUB_JUMP_SIZE;
    return size == STUB_JUMP_SIZE && code[size] == 0x68 ? CPU_LONGEST_STUB : size;
}
