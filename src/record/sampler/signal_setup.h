/* Chooses the sampling signal and installs the handler.
 *
 * A linked library samples with a public signal: SIGURG, or the one that PROF_SIGNAL names. That is
 * part of its contract, and the host leaves the signal alone.
 *
 * A host under `prof record` has agreed to nothing, and may use any signal. So there the library
 * samples with the reserved signal, which glibc keeps for telling threads of a setuid. glibc lets
 * no program handle, block or wait for it, so none can notice or disturb us, and glibc's own uses
 * are passed on to its handler. The reserved signal queues, which makes it a worse one for perf
 * events (see signal_quota.h). So above the tick rate, or when asked to, the preloaded library
 * starts with the public signal, and moves to the reserved one just before the host first touches
 * that.
 *
 * The handler of the signal in use is never removed, as one that is still on its way could kill the
 * host. All but the first two calls need the recorder's lock. */
#ifndef PROF_SAMPLER_SIGNAL_SETUP_H
#define PROF_SAMPLER_SIGNAL_SETUP_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* What rt_sigaction takes. glibc's sigaction refuses the signals that it keeps for itself. */
struct kernel_action {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Each returns a failure() if PROF_SIGNAL names no usable signal. */
int public_signal(void);
int sampling_signal(void);

/* Gives the public signal back as it was found. No timer may be running. */
void signal_move_to_reserved(void);

enum handler_stack {
    HANDLER_STACK_AS_HOSTS, /* where the host's handler for the same signal ran */
    HANDLER_STACK_ALTERNATE,
    HANDLER_STACK_ORDINARY,
};

void handler_choose_stack(enum handler_stack stack);

/* Returns 0 or a failure(). A handler that was there gets the signals that are not ours. A thread
 * must have been started, as only then does glibc install its handler for the reserved signal. */
int handler_install(void);

bool handler_is_installed(void);

enum handler_state {
    HANDLER_INTACT,
    HANDLER_RESTORED, /* the host had reset the signal, which can stop a timer for good */
    HANDLER_REPLACED, /* the host has a handler of its own there now */
};

enum handler_state handler_restore(void);

/* If `action` is ours, replaces it with the one that was there before. Needs no lock. */
void handler_hide(struct sigaction *action);

#endif
