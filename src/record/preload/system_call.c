/* syscall(), by which a host can do to its signals and its own confinement what the C library's own
 * calls would not. */
#include "preload/system_call.h"

#include "base/recent_calls.h"
#include "preload/activation.h"
#include "preload/confinement.h"
#include "preload/interpose.h"
#include "preload/public_signal.h"
#include "preload/signal_stacks.h"
#include "sampler/cold_state.h"
#include "sampler/handler.h"

#include <errno.h>
#include <sys/syscall.h>

/* Not the C library's declaration, since a function with a variable list cannot end in a tail call,
 * and ours would be in the host's stacks. */
EXPORTED system_call hosts_system_call __asm__("syscall");
system_call __wrap_syscall; /* see OWN_CALLS_BYPASS */

/* Allocators make system calls before any constructor, where dlsym might call them back. */
static long call_without_libc(long number, long a, long b, long c, long d, long e, long f)
{
    enum { HIGHEST_ERRNO = 4095 };
    long result = enter_kernel(number, a, b, c, d, e, f);
    if (result < 0 && result >= -HIGHEST_ERRNO) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

static _Atomic(system_call *) next = call_without_libc; /* relaxed: either one will do */

__attribute__((constructor(101))) static void look_up_next(void)
{
    system_call *found;
    void *address = dlsym(RTLD_NEXT, "syscall");
    memcpy(&found, &address, sizeof address);
    atomic_store_explicit(&next, found, memory_order_relaxed);
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return atomic_load_explicit(&next, memory_order_relaxed)(number, a, b, c, d, e, f);
}

static int bare_sigaltstack(const stack_t *stack, stack_t *before)
{
    return (int)__wrap_syscall(SYS_sigaltstack, (long)stack, (long)before, 0, 0, 0, 0);
}

long hosts_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    switch (number) {
    case SYS_rt_sigaction:
        /* Chromium resets every signal in a child, before exec. A sample would then kill it. */
        if ((int)a == RESERVED_SIGNAL && b && *(const sighandler_t *)b == SIG_DFL &&
            activation_applies()) {
            b = 0;
        }
        public_signal_yield_action(b || (int)a == SIGIO ? (int)a : 0);
        break;
    case SYS_rt_sigprocmask:
        public_signal_yield(b ? UINT64_MAX : 0);
        break;
#ifdef SYS_signalfd
    case SYS_signalfd:
#endif
    case SYS_signalfd4:
    case SYS_rt_sigtimedwait:
        public_signal_yield(UINT64_MAX);
        break;
    case SYS_sigaltstack:
        return signal_stack_change(bare_sigaltstack, (const stack_t *)a, (stack_t *)b);
    case SYS_seccomp:
        before_seccomp((unsigned)a, (unsigned)b, (const void *)c);
        break;
    case SYS_prctl:
        before_prctl((int)a, (unsigned long)b, (const void *)c);
        break;
    case SYS_setrlimit:
        activation_before_limit((int)a, (const void *)b);
        break;
    case SYS_prlimit64:
        activation_before_limit((int)b, (const void *)c);
        break;
#ifdef SYS_fork
    case SYS_fork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_unshare:
    case SYS_setns:
        cold_state_finish();
        break;
    default:
        break;
    }
    return __wrap_syscall(number, a, b, c, d, e, f);
}
