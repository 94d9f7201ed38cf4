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
    SHORTEST_TURN_NS = 100000,
    HIGH_NUMBER = 512, /* out of the way of hosts that expect the lowest free descriptor */
};

enum stage {
    STAGE_CREATED,
    STAGE_SPARE,
    STAGE_ASSIGNED, /* it is taking its descriptor */
    STAGE_RUNNING,
    STAGE_DISMISSED, /* a spare that is to end */
    STAGE_FINISHED,  /* it will run no more code of ours */
    STAGE_GONE,      /* glibc no longer counts it, and it can be joined at once */
};

struct own_thread {
    struct own_thread *next;
    const char *name;
    own_thread_function *run;
    void *argument;
    int host_fd;
    enum stage stage;
    bool *has_started; /* set for whoever assigned it */
    pthread_t handle;
    struct thread_stack stack;
    pid_t tid;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* Guarded by the lock. */
static struct {
    struct own_thread *threads;
    struct own_thread *keeper; /* one of them, or NULL */
    struct own_thread starter;
    unsigned reservations;
    bool is_host_gone;
    bool is_exiting;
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

unsigned own_threads_core_count(void)
{
    return (unsigned)CPU_COUNT(&first_affinity);
}

/* The creator may be pinned, or have real-time priority. If it has both it may never let go of its
 * cores, and the kernel can take a second to move a thread that it has preempted there. */
static void take_ordinary_scheduling(void)
{
    int policy = sched_getscheduler(0);
    bool is_real_time = policy == SCHED_FIFO || policy == SCHED_RR;
    cpu_set_t others = {0};
    if (is_real_time && sched_getaffinity(0, sizeof others, &others) == 0) {
        CPU_XOR(&others, &others, &first_affinity);
        CPU_AND(&others, &others, &first_affinity);
    }
    sched_setaffinity(0, sizeof others, CPU_COUNT(&others) ? &others : &first_affinity);
    if (is_real_time) {
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    }
}

bool own_thread_is_unconfined(void)
{
    return syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0;
}

void own_thread_be_punctual(void)
{
    struct { /* the kernel's sched_attr, which glibc lacks before 2.41 */
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn_ns;
        uint64_t for_deadlines[2];
    } scheduling;
    if (own_thread_is_unconfined() &&
        syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) == 0 &&
        scheduling.policy == SCHED_OTHER) {
        scheduling.turn_ns = SHORTEST_TURN_NS;
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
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
    thread->stage = stage;
    pthread_cond_broadcast(&changed);
}

static struct own_thread *find_in_stage(enum stage stage)
{
    struct own_thread *thread = state.threads;
    while (thread && thread->stage != stage) {
        thread = thread->next;
    }
    return thread;
}

static unsigned count_in_stages(enum stage first, enum stage last)
{
    unsigned count = 0;
    for (const struct own_thread *thread = state.threads; thread; thread = thread->next) {
        count += thread->stage >= first && thread->stage <= last;
    }
    return count;
}

static unsigned count_alive(void)
{
    return count_in_stages(STAGE_CREATED, STAGE_DISMISSED);
}

/* Returns with the lock. */
static void begin(struct own_thread *thread, const char *name, enum stage stage)
{
    is_own = true;
    prctl(PR_SET_NAME, name);
    take_ordinary_scheduling();
    pthread_mutex_lock(&lock);
    thread->tid = (pid_t)syscall(SYS_gettid);
    set_stage(thread, stage);
}

static void finish(struct own_thread *thread)
{
    own_thread_report_cpu();
    while (state.is_exiting) {
        pthread_cond_wait(&changed, &lock);
    }
    set_stage(thread, STAGE_FINISHED);
    pthread_mutex_unlock(&lock);
}

static void *run_spare(void *argument)
{
    struct own_thread *thread = argument;
    begin(thread, SPARE_THREAD_NAME, STAGE_SPARE);
    while (thread->stage == STAGE_SPARE) {
        pthread_cond_wait(&changed, &lock);
    }
    if (thread->stage == STAGE_ASSIGNED) {
        pthread_mutex_unlock(&lock);
        prctl(PR_SET_NAME, thread->name);
        struct own_fd fd = take_descriptor(thread->host_fd);
        pthread_mutex_lock(&lock);
        *thread->has_started = true;
        set_stage(thread, STAGE_RUNNING);
        pthread_mutex_unlock(&lock);
        thread->run(thread->argument, fd);
        pthread_mutex_lock(&lock);
    }
    finish(thread);
    return NULL;
}

static void *run_starter(void *argument)
{
    struct own_thread *thread = argument;
    begin(thread, "prof-starter", STAGE_RUNNING);
    pthread_mutex_unlock(&lock);
    thread->run(NULL, OWN_FD_NONE);
    pthread_mutex_lock(&lock);
    is_own = state.keeper != NULL; /* or else glibc may run the host's exit handlers here */
    finish(thread);
    return NULL;
}

/* Lets go of the lock meanwhile. Without a join, only the kernel can tell. */
static void await_end(struct own_thread *thread)
{
    pid_t tid = thread->tid;
    pthread_mutex_unlock(&lock);
    while (syscall(SYS_tgkill, getpid(), tid, 0) == 0) {
        struct timespec pause = timespec_of_ns(NS_PER_MS / 10);
        syscall(SYS_nanosleep, &pause, NULL);
    }
    pthread_mutex_lock(&lock);
    thread->tid = 0;
    set_stage(thread, STAGE_GONE);
}

/* Does one thing that is due, and returns whether there was one. */
static bool do_keepers_duty(void)
{
    struct own_thread *thread = find_in_stage(STAGE_FINISHED);
    if (thread) {
        await_end(thread);
        return true;
    }
    /* While any thread works, one more spare is kept for the next short recording. */
    bool is_in_use = count_in_stages(STAGE_ASSIGNED, STAGE_RUNNING) > 1;
    thread = find_in_stage(STAGE_SPARE);
    if (thread && count_in_stages(STAGE_SPARE, STAGE_SPARE) > state.reservations + is_in_use) {
        set_stage(thread, STAGE_DISMISSED);
        return true;
    }
    return false;
}

static void *run_keeper(void *argument)
{
    struct own_thread *keeper = argument;
    begin(keeper, "prof-keeper", STAGE_RUNNING);
    while (!state.is_host_gone &&
           (state.reservations || count_in_stages(STAGE_CREATED, STAGE_FINISHED) > 1)) {
        if (!do_keepers_duty()) {
            own_thread_report_cpu();
            pthread_cond_wait(&changed, &lock);
        }
    }
    if (state.is_host_gone) {
        pthread_mutex_unlock(&lock);
        is_own = false;
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, NULL);
        exit(0);
    }
    state.keeper = NULL;
    finish(keeper);
    is_own = false; /* if the host has no thread left, glibc runs its exit handlers here */
    return NULL;
}

/* Returns 0 or an errno. The new thread goes first in the list. */
static int launch(struct own_thread *thread, pthread_attr_t *attributes, void *(*run)(void *))
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    is_creating = true;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread->handle, attributes, run, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    is_creating = false;
    pthread_attr_destroy(attributes);
    if (!error) {
        thread->next = state.threads;
        state.threads = thread;
    }
    return error;
}

static void destroy(struct own_thread *thread)
{
    thread_stack_unmap(&thread->stack);
    memory_free(thread == &state.starter ? NULL : thread, sizeof *thread);
}

static int create(size_t stack_size, void *(*run)(void *))
{
    struct own_thread *thread = memory_alloc(sizeof *thread);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!thread || !thread_stack_create(&thread->stack, stack_size, &attributes)) {
        memory_free(thread, sizeof *thread);
        return ENOMEM;
    }
    int error = launch(thread, &attributes, run);
    if (error) {
        destroy(thread);
    }
    return error;
}

/* Only a keeper notes that a thread is gone, so the last keeper stays merely finished. */
static bool can_join(const struct own_thread *thread)
{
    bool is_last_keeper = thread->stage == STAGE_FINISHED && !state.keeper;
    return thread->stage == STAGE_GONE ||
           (is_last_keeper && !pthread_equal(thread->handle, pthread_self()));
}

static void join_ended_threads(void)
{
    struct own_thread **link = &state.threads;
    while (*link) {
        struct own_thread *thread = *link;
        if (can_join(thread)) {
            *link = thread->next;
            pthread_join(thread->handle, NULL);
            destroy(thread);
        } else {
            link = &thread->next;
        }
    }
}

static int ensure_keeper(void)
{
    int error = 0;
    if (!state.keeper && (error = create(KEEPER_STACK_SIZE, run_keeper)) == 0) {
        state.keeper = state.threads;
    }
    return error;
}

int own_thread_create_starter(own_thread_function *run, void *stack, size_t size)
{
    pthread_attr_t attributes;
    if (!thread_stack_lend(stack, size, STACK_SIZE / 2, &attributes)) {
        return -ENOMEM;
    }
    pthread_mutex_lock(&lock);
    state.starter.run = run;
    int error = launch(&state.starter, &attributes, run_starter);
    pthread_mutex_unlock(&lock);
    return -error;
}

int own_thread_leave_hosts_table(void)
{
    pthread_mutex_lock(&lock);
    int error = ensure_keeper();
    pthread_mutex_unlock(&lock);
    if (!error) {
        own_table_create(STDERR_FILENO);
    }
    return -error;
}

int own_thread_reserve(void)
{
    pthread_mutex_lock(&lock);
    join_ended_threads();
    int error = ensure_keeper();
    if (!error && count_in_stages(STAGE_SPARE, STAGE_SPARE) <= state.reservations) {
        error = create(STACK_SIZE, run_spare);
    }
    state.reservations += !error;
    while (find_in_stage(STAGE_CREATED)) { /* until nobody can take it for the host's */
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    return -error;
}

void own_thread_cancel_reservation(void)
{
    pthread_mutex_lock(&lock);
    state.reservations--;
    if (count_in_stages(STAGE_SPARE, STAGE_SPARE) > state.reservations + 1 || count_alive() <= 2) {
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
}

void own_thread_start_reserved(const char *name, int host_fd, own_thread_function *run,
                               void *argument)
{
    bool has_started = false;
    pthread_mutex_lock(&lock);
    struct own_thread *thread = find_in_stage(STAGE_SPARE);
    state.reservations--;
    thread->name = name;
    thread->run = run;
    thread->argument = argument;
    thread->host_fd = host_fd;
    thread->has_started = &has_started;
    set_stage(thread, STAGE_ASSIGNED);
    while (!has_started) {
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

int own_thread_start(const char *name, int host_fd, own_thread_function *run, void *argument)
{
    int result = own_thread_reserve();
    if (result == 0) {
        own_thread_start_reserved(name, host_fd, run, argument);
    }
    return result;
}

void own_threads_join_for_exit(void)
{
    pthread_mutex_lock(&lock);
    state.is_exiting = true;
    while (state.keeper && !state.is_host_gone && find_in_stage(STAGE_FINISHED)) {
        pthread_cond_wait(&changed, &lock);
    }
    join_ended_threads();
    pthread_mutex_unlock(&lock);
}

bool is_on_own_thread(void)
{
    return is_own;
}

bool is_in_own_thread_code(void)
{
    return is_own || is_creating;
}

bool is_own_thread(pid_t tid)
{
    pthread_mutex_lock(&lock);
    bool is_found = false;
    for (const struct own_thread *thread = state.threads; thread; thread = thread->next) {
        is_found |= thread->tid == tid;
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}

pid_t own_thread_any(void)
{
    pthread_mutex_lock(&lock);
    pid_t tid = state.keeper ? state.keeper->tid : 0;
    pthread_mutex_unlock(&lock);
    return tid;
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
