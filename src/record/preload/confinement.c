#include "preload/confinement.h"

#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/launch.h"
#include "sampler/cold_state.h"
#include "unwind/cpu.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_SUCH_CALL = 1000 }; /* it shows what the filter does with all that it does not name */

/* clang-format off */
static const uint16_t needed_calls[] = {
    SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_futex, SYS_getpid, SYS_gettid,
    SYS_clock_gettime, SYS_mmap, SYS_munmap, SYS_exit,
};

/* These may fail, as long as that is all. */
static const uint16_t other_calls[] = {
    NO_SUCH_CALL, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete,
    SYS_perf_event_open, SYS_process_vm_readv, SYS_get_robust_list, SYS_clone, SYS_unshare,
    SYS_openat, SYS_pread64, SYS_getdents64, SYS_write, SYS_renameat2, SYS_unlinkat, SYS_fgetxattr,
    SYS_socket, SYS_tgkill, SYS_sched_setaffinity, SYS_capget, SYS_prctl, SYS_madvise,
};
/* clang-format on */

static bool is_jump_taken(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* The filter's action. If that depends on more than the call's number, the worst is assumed. */
static uint32_t action_for(const struct sock_fprog *filter, uint32_t call)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        bool is_load = step->code == (BPF_LD | BPF_W | BPF_ABS);
        if (is_load && step->k == offsetof(struct seccomp_data, nr)) {
            value = call;
        } else if (is_load && step->k == offsetof(struct seccomp_data, arch)) {
            value = CPU_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
        } else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
            value &= step->k;
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            at += step->k;
        } else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K) {
            at += is_jump_taken(step, value) ? step->jt : step->jf;
        } else {
            return step->code == (BPF_RET | BPF_K) ? step->k & SECCOMP_RET_ACTION_FULL
                                                   : SECCOMP_RET_KILL;
        }
    }
    return SECCOMP_RET_KILL;
}

static bool lets_through(uint32_t action)
{
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static bool allows_sampling(const struct sock_fprog *filter)
{
    bool allows = true;
    for (size_t i = 0; i < sizeof needed_calls / sizeof *needed_calls; i++) {
        allows &= lets_through(action_for(filter, needed_calls[i]));
    }
    for (size_t i = 0; i < sizeof other_calls / sizeof *other_calls; i++) {
        uint32_t action = action_for(filter, other_calls[i]);
        allows &= lets_through(action) || action == SECCOMP_RET_ERRNO;
    }
    return allows;
}

/* Programs find out what the kernel supports by calls that it must refuse, with a flag too many or
 * no filter. */
void before_seccomp(unsigned operation, unsigned flags, const void *argument)
{
    const struct sock_fprog *filter = argument;
    bool is_strict = operation == SECCOMP_SET_MODE_STRICT && !flags;
    bool has_filter = operation == SECCOMP_SET_MODE_FILTER && filter && filter->filter;
    if (is_strict || has_filter) {
        cold_state_finish();
    }
    if (activation_applies() && (is_strict || (has_filter && !allows_sampling(filter)))) {
        launches_leave_all_out();
        activation_withdraw(OBSTACLE_CONFINED);
    }
}

void before_prctl(int option, unsigned long mode, const void *argument)
{
    if (option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || mode == SECCOMP_MODE_FILTER)) {
        before_seccomp(mode == SECCOMP_MODE_STRICT ? SECCOMP_SET_MODE_STRICT
                                                   : SECCOMP_SET_MODE_FILTER,
                       0, argument);
    }
}

/* Allocators call this before any constructor, where dlsym might call them back. */
EXPORTED int prctl(int option, ...)
{
    va_list rest;
    va_start(rest, option);
    unsigned long arguments[4];
    for (size_t i = 0; i < 4; i++) {
        arguments[i] = va_arg(rest, unsigned long);
    }
    va_end(rest);
    before_prctl(option, arguments[0], (const void *)arguments[1]);
    return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
