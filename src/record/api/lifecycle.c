#include "api/lifecycle.h"

#include "base/memory.h"
#include "base/own_thread.h"
#include "base/thread_stack.h"
#include "collector/listener.h"
#include "collector/requests.h"
#include "collector/span_harvest.h"
#include "process/modules.h"
#include "process/proc_files.h"
#include "recording/identity.h"
#include "runtimes/generated_code.h"
#include "sampler/cold_state.h"
#include "sampler/handler.h"
#include "sampler/heap_sampler.h"
#include "sampler/overflow_guard.h"
#include "stacks/generated_step.h"
#include "stacks/naming.h"
#include "unwind/learner.h"
#include "waits/waits.h"
#include "writer/descriptor_output.h"

#include <pthread.h>

enum { THREAD_END_POLLS = 1000 };

static pthread_once_t initialised = PTHREAD_ONCE_INIT;
static pid_t own_pid;
static atomic_bool is_dormant; /* relaxed: only the host can order its own calls */
static _Thread_local bool forks_dormant;
static _Thread_local bool forks_on_main_stack;
static _Thread_local struct host_call fork_call;

/* The child has none of our threads, timers or descriptors, nor any of our memory. So it simply
 * starts afresh, and no lock of ours has to be held across the fork. */
static void forget_parent(void)
{
    own_pid = getpid();
    cold_state_abandon(false);
    memory_reset_after_fork();
    own_threads_reset_after_fork();
    handler_reset_after_fork();
    overflow_guard_remove();
    heap_sampler_reset_after_fork();
    slots_reset_after_fork();
    modules_reset_after_fork();
    naming_reset_after_fork();
    generated_code_reset_after_fork();
    generated_steps_reset_after_fork();

    descriptor_outputs_reset_after_fork();
    recorder_reset_after_fork();
    waits_reset_after_fork();
    spans_reset_after_fork();
    collector = (struct collector){0};
}

/* After _Fork or clone, the child has the parent's locks as they were, and no handler has run. */
static void notice_unseen_fork(void)
{
    if (!lifecycle_is_own_process()) {
        forget_parent();
        learner_reset_after_unseen_fork();
    }
}

static void before_fork(void)
{
    forks_dormant = atomic_load_explicit(&is_dormant, memory_order_relaxed);
    if (forks_dormant) {
        return;
    }
    notice_unseen_fork();
    forks_on_main_stack = syscall(SYS_gettid) == sampler.main_stack_tid;
    /* A handler that exits would wait for the collector, which may be waiting for this lock. */
    host_call_begin(&fork_call);
    cold_state_hold(); /* or the child might get a loader that the starter was using */
    learner_before_fork();
}

static void after_fork(void)
{
    if (!forks_dormant) {
        learner_after_fork();
        cold_state_release();
        host_call_end(&fork_call);
    }
}

static void after_fork_in_child(void)
{
    if (forks_dormant) {
        return;
    }
    forget_parent();
    thread_stacks_unmap_parents();
    sampler.main_stack_tid = forks_on_main_stack ? own_pid : 0;
    after_fork();
}

static void initialise(void)
{
    own_pid = getpid();
    sampler.main_stack_tid = own_pid;
    identity_set_command(NULL);
    own_threads_note_affinity();
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

void lifecycle_initialise(char *const *arguments)
{
    pthread_once(&initialised, initialise);
    if (arguments) {
        identity_set_command(arguments);
    }
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor(101))) static void on_load(int count, char **arguments)
{
    (void)count;
    lifecycle_initialise(arguments);
}

bool lifecycle_is_own_process(void)
{
    return own_pid == getpid();
}

void lifecycle_lock(void)
{
    lifecycle_initialise(NULL);
    notice_unseen_fork();
    recorder_lock();
    atomic_store_explicit(&is_dormant, false, memory_order_relaxed);
}

void lifecycle_enter(struct host_call *call)
{
    host_call_begin(call);
    lifecycle_lock();
}

void lifecycle_leave(const struct host_call *call)
{
    recorder_unlock();
    host_call_end(call);
}

static void with_lock(void (*request)(void))
{
    struct host_call call;
    lifecycle_enter(&call);
    request();
    lifecycle_leave(&call);
}

void lifecycle_thread_begins(void)
{
    with_lock(request_thread_begin);
}

void lifecycle_thread_ends(void)
{
    with_lock(request_thread_end);
}

void lifecycle_keep_thread_files(void)
{
    with_lock(request_kept_thread_files);
}

void lifecycle_move_to_reserved_signal(void)
{
    with_lock(request_reserved_signal);
}

void lifecycle_give_back_sigio(void)
{
    if (lifecycle_is_own_process() && overflow_guard_forbid()) {
        with_lock(request_no_overflow_guard);
    }
}

static void stop_everything(void)
{
    listeners_exit();
    request_stop_all(END_EXIT);
}

static bool has_work_at_exit(void)
{
    return !atomic_load_explicit(&is_dormant, memory_order_relaxed) && lifecycle_is_own_process() &&
           !is_in_own_thread_code();
}

void lifecycle_exit(void)
{
    if (has_work_at_exit()) {
        with_lock(stop_everything);
    }
}

__attribute__((destructor(101))) static void on_exit_or_unload(void)
{
    lifecycle_exit();
    if (has_work_at_exit()) {
        struct host_call call;
        host_call_begin(&call);
        own_threads_join_for_exit();
        host_call_end(&call);
    }
}

void lifecycle_await_no_threads(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    bool is_idle = request_collector_stop();
    recorder_unlock();
    /* A thread is still the kernel's for a moment after its last word. */
    for (int i = 0; is_idle && i < THREAD_END_POLLS; i++) {
        struct timespec pause = timespec_of_ns(NS_PER_MS / 10);
        nanosleep(&pause, NULL);
        is_idle = own_thread_count() > 0 || proc_thread_count() > 1;
    }
    host_call_end(&call);
}

void lifecycle_fall_dormant(void)
{
    lifecycle_await_no_threads();
    recorder_lock();
    atomic_store_explicit(&is_dormant, !recordings_first(), memory_order_relaxed);
    recorder_unlock();
}
