#include "preload/signal_stacks.h"

#include "api/lifecycle.h"
#include "base/gvisor.h"
#include "preload/activation.h"
#include "preload/handler_guard.h"
#include "preload/interpose.h"
#include "preload/public_signal.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

extern int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

INTERPOSE(sigaction);
INTERPOSE(__sigaction);
INTERPOSE(sigaltstack);

enum {
    /* The host's handlers that ask for an alternate stack run on ours, if it has set none. */
    OWN_STACK_SIZE = 512 * 1024,
    SMALL_THREAD_STACK = 256 * 1024,
    HANDLER_ROOM = 4096,       /* beside the kernel's frame, which is taken to be no smaller */
    LARGEST_FRAME = 12 * 1024, /* with AMX */
    ROOM_FOR_TWO_HANDLERS = 64 * 1024,
};

/* What the host has done. None is ever taken back. */
enum fact {
    HAS_BEGUN = 1 << 0,
    HAS_ALTERNATE_STACK = 1 << 1,
    HAS_NO_ROOM_FOR_TWO = 1 << 2, /* on some alternate stack: for a sample within a handler */
    HAS_NO_ROOM_FOR_TWO_FRAMES = 1 << 3, /* even if that handler needs next to nothing */
    HAS_NO_ROOM_FOR_ONE = 1 << 4,
    HAS_SMALL_THREAD_STACK = 1 << 5,
    IS_LIKE_GO = 1 << 6, /* it takes SIGURG on alternate stacks, as that comes at any moment too */
};

/* Relaxed: the recorder's lock orders what follows from them. */
static _Atomic unsigned facts;

static _Thread_local struct thread_stack own_stack;

static unsigned known_facts(void)
{
    return atomic_load_explicit(&facts, memory_order_relaxed);
}

static bool is_alternate_stack_safer(unsigned known)
{
    return !(known & HAS_ALTERNATE_STACK) || known & IS_LIKE_GO ||
           (known & HAS_SMALL_THREAD_STACK && !(known & HAS_NO_ROOM_FOR_ONE));
}

/* Returns the facts that were new. */
static unsigned learn(unsigned more)
{
    if (!(more & ~known_facts())) {
        return 0;
    }
    struct host_call call;
    lifecycle_enter(&call);
    unsigned before = known_facts();
    handler_choose_stack(is_alternate_stack_safer(before | more) ? HANDLER_STACK_ALTERNATE
                                                                 : HANDLER_STACK_ORDINARY);
    atomic_fetch_or_explicit(&facts, more, memory_order_relaxed); /* only now that it is safe */
    lifecycle_leave(&call);
    return more & ~before;
}

/* A child of vfork shares our memory, but not our handlers. */
static bool applies(void)
{
    return activation_applies() && lifecycle_is_own_process();
}

static int host_sigaction(action_call *next, int number, const struct sigaction *action,
                          struct sigaction *before)
{
    if (!applies()) {
        return next(number, action, before);
    }
    if (action) {
        public_signal_yield_action(number);
        public_signal_yield(signals_of_set(&action->sa_mask));
        learn(number == SIGURG && action->sa_flags & SA_ONSTACK ? IS_LIKE_GO : 0);
    }
    return handler_guard_change_action(next, number, action, before);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    return host_sigaction(next_sigaction(), number, action, before);
}

int __sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    return host_sigaction(next___sigaction(), number, action, before);
}

OWN_CALLS_BYPASS(__sigaction);
int __wrap___sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    return next___sigaction()(number, action, before);
}

/* gVisor does not tell, and saves even the registers that Linux leaves out until they are used.
 * Linux before 5.14 does not tell on x86-64 either, but its frames are small. */
static size_t signal_frame_size(void)
{
    size_t size = is_gvisor() ? LARGEST_FRAME : getauxval(AT_MINSIGSTKSZ);
    return size > HANDLER_ROOM ? size : HANDLER_ROOM;
}

static void note_hosts_stack(size_t size)
{
    size_t frame = signal_frame_size();
    bool fits_two_frames = size >= 2 * frame + HANDLER_ROOM;
    unsigned more = HAS_ALTERNATE_STACK | (size < frame + HANDLER_ROOM ? HAS_NO_ROOM_FOR_ONE : 0U) |
                    (fits_two_frames ? 0U : HAS_NO_ROOM_FOR_TWO_FRAMES) |
                    (size < ROOM_FOR_TWO_HANDLERS ? HAS_NO_ROOM_FOR_TWO : 0U);
    if (learn(more) & (HAS_NO_ROOM_FOR_TWO | HAS_NO_ROOM_FOR_TWO_FRAMES)) {
        public_signal_yield(UINT64_MAX); /* only the reserved one can be hidden in a mask */
        handler_guards_begin(next___sigaction(), fits_two_frames);
    }
}

static void use_own_stack(void)
{
    if (own_stack.mapping) {
        stack_t stack = {.ss_sp = own_stack.mapping, .ss_size = own_stack.size};
        syscall(SYS_sigaltstack, &stack, NULL);
    }
}

int signal_stack_change(sigaltstack_call *next, const stack_t *stack, stack_t *before)
{
    if (!applies()) {
        return next(stack, before);
    }
    bool disables = stack && stack->ss_flags & SS_DISABLE;
    if (stack && !disables) {
        note_hosts_stack(stack->ss_size);
    }
    int result = next(stack, before);
    if (result == 0 && disables) {
        use_own_stack();
    }
    if (result == 0 && before && before->ss_sp == own_stack.mapping) {
        *before = (stack_t){.ss_flags = SS_DISABLE};
    }
    return result;
}

int sigaltstack(const stack_t *stack, stack_t *before)
{
    return signal_stack_change(next_sigaltstack(), stack, before);
}

struct thread_stack signal_stack_create(const pthread_attr_t *attributes)
{
    size_t size;
    bool is_small = attributes && pthread_attr_getstacksize(attributes, &size) == 0 &&
                    size <= SMALL_THREAD_STACK;
    learn(HAS_BEGUN | (is_small ? HAS_SMALL_THREAD_STACK : 0));
    return thread_stack_map(OWN_STACK_SIZE);
}

void signal_stack_install(struct thread_stack stack)
{
    own_stack = stack;
    thread_stack_adopt(&own_stack);
    stack_t current;
    if (syscall(SYS_sigaltstack, NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE)) {
        note_hosts_stack(current.ss_size);
    } else {
        use_own_stack();
    }
}

void signal_stack_remove(void)
{
    stack_t current;
    if (syscall(SYS_sigaltstack, NULL, &current) == 0 &&
        (current.ss_sp != own_stack.mapping ||
         syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)) {
        thread_stack_unmap(&own_stack);
    }
}
