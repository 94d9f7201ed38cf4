#include "api/host_call.h"

#include "base/signal_names.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

void host_call_begin(struct host_call *call)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    call->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof synchronous / sizeof *synchronous; i++) {
        sigdelset(&blocked, synchronous[i]);
    }
    if (sampling_signal() > 0) {
        sigdelset(&blocked, sampling_signal());
    }
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &call->signal_mask, sizeof call->signal_mask);
    host_action_holds++; /* only now that the mask is saved */
}

void host_call_end(const struct host_call *call)
{
    host_action_holds--;
    uint64_t before; /* asked for, so that a sample here is not taken for one that was blocked */
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &call->signal_mask, &before, sizeof before);
    pthread_setcancelstate(call->cancel_state, NULL);
    errno = call->saved_errno;
}

void deep_call_begin(struct host_call *call)
{
    host_call_begin(call);
    /* Another thread's setuid holds a lock of glibc's until the reserved signal has come. */
    int number = sampling_signal();
    if (number > 0 && number != RESERVED_SIGNAL) {
        uint64_t ours = signal_bit(number) | signal_bit(CANCEL_SIGNAL); /* see reason_for_silence */
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &ours, NULL, sizeof ours);
    }
}

void deep_call_end(const struct host_call *call)
{
    is_leaving_deep_call = true;
    host_call_end(call);
    is_leaving_deep_call = false;
}
