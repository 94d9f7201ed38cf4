#include "recorder/lifecycle.h"

#include "base/memory.h"
#include "base/own_thread.h"
#include "base/thread_stack.h"
#include "process/modules.h"
#include "process/proc_files.h"
#include "process/syscall_files.h"
#include "recorder/books.h"
#include "recorder/collector.h"
#include "recorder/discovery.h"
#include "recorder/drain.h"
#include "recorder/identity.h"
#include "recorder/listener.h"
#include "recorder/plan.h"
#include "recorder/stages.h"
#include "recorder/wall.h"
#include "runtimes/generated_code.h"
#include "runtimes/jit_ranges.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"
#include "stacks/generated_step.h"
#include "stacks/naming.h"
#include "unwind/learner.h"

#include <pthread.h>

enum { THREAD_END_POLLS = 1000 };

static pthread_once_t initialised = PTHREAD_ONCE_INIT;
static pid_t own_pid;
static _Thread_local bool forks_on_main_stack;
static _Thread_local struct host_call fork_call;

/* The child has none of our threads, timers or descriptors, and our memory is wiped. So it simply
 * starts afresh, and no lock of ours has to be held across the fork. */
static void forget_parent(void)
{
    own_pid = getpid();
    memory_reset_after_fork();
    own_threads_reset_after_fork();
    handler_reset_after_fork();
    slots_reset_after_fork();
    modules_reset_after_fork();
    naming_reset_after_fork();
    generated_code_reset_after_fork();
    generated_steps_reset_after_fork();
    state_reset_after_fork();
    identity_reset_after_fork();
    threads_reset_after_fork();
    recordings_reset_after_fork();
    listeners_reset_after_fork();
    drain_reset_after_fork();
    wall_reset_after_fork();
    collector_reset_after_fork();
    plan_reset();
    discovery_reset();
    books_reset();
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
    notice_unseen_fork();
    forks_on_main_stack = syscall(SYS_gettid) == sampler.main_stack_tid;
    /* A handler that exits would wait for the collector, which may be waiting for this lock. */
    host_call_begin(&fork_call);
    learner_before_fork();
}

static void after_fork(void)
{
    learner_after_fork();
    host_call_end(&fork_call);
}

static void after_fork_in_child(void)
{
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

void lifecycle_thread_begins(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    struct thread *thread = plan_rate_for_new_threads() ? thread_of_caller() : NULL;
    if (thread && thread->hz == 0) {
        thread_set_rate(thread, plan_rate_for_new_threads());
    }
    lifecycle_leave(&call);
}

void lifecycle_thread_ends(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    struct thread *thread = thread_find((pid_t)syscall(SYS_gettid));
    if (thread && !thread->has_ended) {
        if (thread->timer < 0) {
            books_settle_thread(thread);
        }
        thread_end(thread);
    }
    lifecycle_leave(&call);
}

static void keep_files_on_collector(void *unused)
{
    (void)unused;
    for (const struct thread *each = threads_first(); each; each = each->next) {
        syscall_file_keep((pid_t)each->log.tid);
    }
}

void lifecycle_keep_thread_files(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    if (collector_is_running()) {
        collector_run(keep_files_on_collector, NULL);
    }
    lifecycle_leave(&call);
}

void lifecycle_move_to_reserved_signal(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    if (sampling_signal() == RESERVED_SIGNAL) {
        /* Another thread was first. */
    } else if (collector_is_running()) {
        collector_run(plan_move_to_reserved_signal, NULL);
    } else {
        signal_move_to_reserved();
    }
    lifecycle_leave(&call);
}

static void end_all_on_collector(void *unused)
{
    (void)unused;
    for (struct recording *each = recordings_first(); each; each = each->next) {
        recording_mark_end(each, END_EXIT);
        recording_write_end(each);
    }
}

/* Passes over viewers, whose outputs only their listener may touch. */
static struct recording *find_in_stage(enum recording_stage first, enum recording_stage last)
{
    struct recording *each = recordings_first();
    while (each && (each->stage < first || each->stage > last ||
                    (each->output && each->output->is_never_awaited))) {
        each = each->next;
    }
    return each;
}

/* The recordings stay listed, for a host that stops them in a later exit handler. */
void lifecycle_exit(void)
{
    if (!lifecycle_is_own_process() || is_in_own_thread_code()) {
        return;
    }
    struct host_call call;
    lifecycle_enter(&call);
    listeners_exit();
    if (find_in_stage(RECORDING_STARTING, RECORDING_ENDING)) {
        collector_run(end_all_on_collector, NULL);
    }
    struct recording *recording;
    while ((recording = find_in_stage(RECORDING_ENDED, RECORDING_ENDED))) {
        recording_close(recording);
    }
    while (find_in_stage(RECORDING_CLOSING, RECORDING_CLOSING)) {
        recorder_await_change();
    }
    lifecycle_leave(&call);
}

__attribute__((destructor(101))) static void on_exit_or_unload(void)
{
    lifecycle_exit();
    if (lifecycle_is_own_process() && !is_in_own_thread_code()) {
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
    while (collector_is_running() && !recordings_first()) {
        collector_skip_lingering();
        recorder_await_change();
    }
    bool is_idle = !collector_is_running();
    recorder_unlock();
    /* A thread is still the kernel's for a moment after its last word. */
    for (int i = 0; is_idle && i < THREAD_END_POLLS; i++) {
        struct timespec pause = timespec_of_ns(NS_PER_MS / 10);
        nanosleep(&pause, NULL);
        is_idle = own_thread_count() > 0 || proc_thread_count() > 1;
    }
    host_call_end(&call);
}
