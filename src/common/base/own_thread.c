#include "base/own_thread.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread_stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024,
    KEEPER_STACK_SIZE = 1024 * 1024, /* the host's exit handlers may run on it */
    KEEPER_END_POLLS = 100,
    HIGH_NUMBER = 512, /* out of the way of hosts that expect the lowest free descriptor */
};

enum stage {
    STAGE_REQUESTED,
    STAGE_CREATED,
    STAGE_RUNNING,
    STAGE_FAILED,
    STAGE_FINISHED,
};

struct own_thread {
    struct own_thread *next;
    const char *name;
    own_thread_function *run;
    void *argument;
    int host_fd;
    enum stage stage;
    bool is_awaited; /* own_thread_start still looks at it */
    int error;
    pthread_t handle;
    struct thread_stack stack;
    pid_t tid;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* Guarded by the lock. */
static struct {
    struct own_thread *threads;
    bool has_keeper;
    pid_t keeper_tid;
    pid_t last_keeper_tid; /* its stack is freed when the next keeper starts */
    struct thread_stack keeper_stack;
    bool is_host_gone;
} state;

/* Relaxed: each stands alone. */
static _Atomic uint64_t total_cpu_ns;
static _Atomic(void *) libc_thread_count;

static cpu_set_t first_affinity;

static _Thread_local bool is_own;
static _Thread_local bool is_creating;
static _Thread_local uint64_t reported_cpu_ns;

void own_threads_prepare(void)
{
    atomic_store_explicit(&libc_thread_count, dlsym(RTLD_DEFAULT, "__nptl_nthreads"),
                          memory_order_relaxed);
    thread_stacks_prepare();
}

void own_threads_note_affinity(void)
{
    sched_getaffinity(0, sizeof first_affinity, &first_affinity);
}

/* The creator may be pinned to a core that it never lets go of, or have real-time priority. */
static void take_ordinary_scheduling(void)
{
    int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR) {
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    }
    sched_setaffinity(0, sizeof first_affinity, &first_affinity);
}

static int create(pthread_t *handle, struct thread_stack *stack, size_t stack_size,
                  void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!thread_stack_create(stack, stack_size, &attributes)) {
        return ENOMEM;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    is_creating = true;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(handle, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    is_creating = false;
    pthread_attr_destroy(&attributes);
    if (error) {
        thread_stack_destroy(stack);
    }
    return error;
}

static struct own_fd take_descriptor(int host_fd)
{
    own_table_create(host_fd);
    if (own_table_is_private() || host_fd < 0) {
        return own_fd_identify(host_fd);
    }
    int copy = fcntl(host_fd, F_DUPFD_CLOEXEC, HIGH_NUMBER);
    return own_fd_identify(copy >= 0 ? copy : fcntl(host_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

static void set_stage(struct own_thread *thread, enum stage stage)
{
    pthread_mutex_lock(&lock);
    thread->tid = (pid_t)syscall(SYS_gettid);
    thread->stage = stage;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void *run_own_thread(void *argument)
{
    struct own_thread *thread = argument;
    is_own = true;
    prctl(PR_SET_NAME, thread->name);
    take_ordinary_scheduling();
    struct own_fd fd = take_descriptor(thread->host_fd);
    set_stage(thread, STAGE_RUNNING);
    thread->run(thread->argument, fd);
    own_thread_report_cpu();
    set_stage(thread, STAGE_FINISHED);
    return NULL;
}

static void create_own_thread(struct own_thread *thread)
{
    thread->error = create(&thread->handle, &thread->stack, STACK_SIZE, run_own_thread, thread);
    thread->stage = thread->error ? STAGE_FAILED : STAGE_CREATED;
    pthread_cond_broadcast(&changed);
}

static void forget(struct own_thread *thread)
{
    struct own_thread **link = &state.threads;
    while (*link && *link != thread) {
        link = &(*link)->next;
    }
    *link = thread->next;
    memory_free(thread, sizeof *thread);
}

/* Does one thing that is due, and returns whether there was one. */
static bool do_keepers_duty(void)
{
    for (struct own_thread *thread = state.threads; thread; thread = thread->next) {
        if (thread->stage == STAGE_REQUESTED) {
            create_own_thread(thread);
            return true;
        }
        if (thread->stage >= STAGE_FAILED && !thread->is_awaited) {
            if (thread->stage == STAGE_FINISHED) {
                pthread_mutex_unlock(&lock);
                pthread_join(thread->handle, NULL);
                thread_stack_destroy(&thread->stack);
                pthread_mutex_lock(&lock);
            }
            forget(thread);
            return true;
        }
    }
    return false;
}

static void *run_keeper(void *unused)
{
    is_own = true;
    prctl(PR_SET_NAME, "prof-keeper");
    take_ordinary_scheduling();
    pthread_mutex_lock(&lock);
    state.keeper_tid = (pid_t)syscall(SYS_gettid);
    pthread_cond_broadcast(&changed);
    while (state.threads && !state.is_host_gone) {
        if (!do_keepers_duty()) {
            own_thread_report_cpu();
            pthread_cond_wait(&changed, &lock);
        }
    }
    state.has_keeper = false;
    state.last_keeper_tid = state.keeper_tid;
    state.keeper_tid = 0;
    bool is_host_gone = state.is_host_gone;
    pthread_mutex_unlock(&lock);

    is_own = false;
    if (is_host_gone) {
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, NULL);
        exit(0);
    }
    return unused;
}

/* It may be on its way out still. If it stays, it is running the host's exit handlers. */
static void free_last_keepers_stack(void)
{
    for (int i = 0; state.keeper_stack.mapping && i < KEEPER_END_POLLS; i++) {
        if (syscall(SYS_tgkill, getpid(), state.last_keeper_tid, 0) != 0 && errno == ESRCH) {
            thread_stack_destroy(&state.keeper_stack);
        } else {
            struct timespec pause = timespec_of_ns(NS_PER_MS / 10);
            syscall(SYS_nanosleep, &pause, NULL);
        }
    }
}

static int ensure_keeper(void)
{
    if (state.is_host_gone) {
        /* The keeper is running the host's exit handlers, and nobody else may see its table. */
        return is_own ? ESHUTDOWN : 0;
    }
    if (state.has_keeper) {
        return 0;
    }
    free_last_keepers_stack();
    pthread_t keeper;
    int error = create(&keeper, &state.keeper_stack, KEEPER_STACK_SIZE, run_keeper, NULL);
    if (!error) {
        pthread_detach(keeper);
    }
    state.has_keeper = error == 0;
    return error;
}

int own_thread_start(const char *name, int host_fd, own_thread_function *run, void *argument)
{
    struct own_thread *thread = memory_alloc(sizeof *thread);
    if (!thread) {
        return -ENOMEM;
    }
    *thread = (struct own_thread){
        .name = name, .run = run, .argument = argument, .host_fd = host_fd, .is_awaited = true};
    pthread_mutex_lock(&lock);
    int error = ensure_keeper();
    if (error) {
        pthread_mutex_unlock(&lock);
        memory_free(thread, sizeof *thread);
        return -error;
    }
    thread->next = state.threads;
    state.threads = thread;
    if (is_own) {
        pthread_cond_broadcast(&changed);
    } else {
        create_own_thread(thread);
    }
    while (thread->stage < STAGE_RUNNING || (state.has_keeper && !state.keeper_tid)) {
        pthread_cond_wait(&changed, &lock);
    }
    error = thread->error;
    thread->is_awaited = false;
    if (thread->stage != STAGE_RUNNING) {
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return -error;
}

bool is_in_own_thread_code(void)
{
    return is_own || is_creating;
}

bool is_own_thread(pid_t tid)
{
    pthread_mutex_lock(&lock);
    bool is_found = tid == state.keeper_tid;
    for (const struct own_thread *thread = state.threads; thread; thread = thread->next) {
        is_found |= thread->tid == tid;
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}

pid_t own_thread_any(void)
{
    pthread_mutex_lock(&lock);
    pid_t tid = state.keeper_tid;
    pthread_mutex_unlock(&lock);
    return tid;
}

static unsigned count_alive(void)
{
    unsigned count = state.has_keeper;
    for (const struct own_thread *thread = state.threads; thread; thread = thread->next) {
        count += thread->stage == STAGE_CREATED || thread->stage == STAGE_RUNNING;
    }
    return count;
}

unsigned own_thread_count(void)
{
    pthread_mutex_lock(&lock);
    unsigned count = count_alive();
    pthread_mutex_unlock(&lock);
    return count;
}

int host_thread_count(void)
{
    _Atomic unsigned *total = atomic_load_explicit(&libc_thread_count, memory_order_relaxed);
    if (!total) {
        return -1;
    }
    pthread_mutex_lock(&lock);
    int count = (int)(atomic_load_explicit(total, memory_order_relaxed) - count_alive());
    pthread_mutex_unlock(&lock);
    return count;
}

void own_threads_exit_for_host(void)
{
    pthread_mutex_lock(&lock);
    state.is_host_gone = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void own_thread_report_cpu(void)
{
    if (is_own) {
        uint64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        atomic_fetch_add_explicit(&total_cpu_ns, cpu_ns - reported_cpu_ns, memory_order_relaxed);
        reported_cpu_ns = cpu_ns;
    }
}

uint64_t own_threads_cpu_ns(void)
{
    return atomic_load_explicit(&total_cpu_ns, memory_order_relaxed);
}

void own_threads_reset_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&changed, NULL);
    memset(&state, 0, sizeof state);
}
