/* Works only between the kernel's ticks, as the scheduler of a crowded machine can make a thread
 * do. It does so until the library has perf events or plainly never will, and then does what its
 * argument says. Prints "events N", and "truth NAME SECONDS" for the functions that it runs. */
#include "hosts/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>

#define PATIENCE_SECONDS 1.0 /* of CPU time; the library needs a tenth of it */

enum { PIECE_STEPS = 20000 };

static uint64_t tick_ns;
static uint64_t some_tick_ns;
static _Thread_local uint64_t random_state = 0x9e3779b97f4a7c15;
static unsigned hit_percent;
static int zeros;

static uint64_t ns_of(clockid_t clock)
{
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A tick counts only if it is seen as it happens, and not after a wait for a CPU. */
static uint64_t await_tick(void)
{
    const clockid_t ticked_clock =
        (clockid_t)(~0U << 3 | 4); /* this thread's; only ticks move it */
    for (;;) {
        uint64_t before_ns = ns_of(CLOCK_MONOTONIC);
        uint64_t ticked_ns = ns_of(ticked_clock);
        bool has_moved = false;
        for (int i = 0; i < 10; i++) {
            has_moved |= ns_of(ticked_clock) != ticked_ns;
        }
        if (has_moved && ns_of(CLOCK_MONOTONIC) - before_ns < tick_ns / 8) {
            return before_ns;
        }
    }
}

/* A hypervisor can make a tick late, so three must agree. */
static void find_ticks(void)
{
    struct timespec resolution;
    CHECK(clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0);
    tick_ns = (uint64_t)resolution.tv_nsec;
    for (int agreeing = 0; agreeing < 3;) {
        uint64_t next_ns = await_tick();
        agreeing =
            (next_ns - some_tick_ns + tick_ns / 64) % tick_ns < tick_ns / 32 ? agreeing + 1 : 1;
        some_tick_ns = next_ns;
    }
}

/* Sleeps through the next tick if that is near, except for so many in a hundred. */
static void dodge(void)
{
    static _Thread_local uint64_t spared_tick;
    uint64_t since_ns = ns_of(CLOCK_MONOTONIC) - some_tick_ns + tick_ns / 5;
    if (since_ns % tick_ns > tick_ns / 4 || since_ns / tick_ns == spared_tick) {
        return;
    }
    if (next_random(&random_state) % 100 < hit_percent) {
        spared_tick = since_ns / tick_ns;
    } else {
        nanosleep(&(struct timespec){.tv_nsec = (long)(tick_ns / 4 - since_ns % tick_ns)}, NULL);
    }
}

#define DEFINE_DODGER(name, piece)                                                                 \
    KEEP static double name(double seconds)                                                        \
    {                                                                                              \
        double start = thread_cpu();                                                               \
        while (thread_cpu() < start + seconds) {                                                   \
            dodge();                                                                               \
            piece;                                                                                 \
        }                                                                                          \
        return thread_cpu() - start;                                                               \
    }

static char buffer[1 << 20];

DEFINE_DODGER(lead_in, SPIN(PIECE_STEPS))
DEFINE_DODGER(hot_large, SPIN(PIECE_STEPS))
DEFINE_DODGER(hot_small, SPIN(PIECE_STEPS))
DEFINE_DODGER(hot_kernel, CHECK(read(zeros, buffer, sizeof buffer) > 0))

static int count_events_in(const char *thread)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/task/%s/fd", thread);
    DIR *descriptors = opendir(path);
    int count = 0;
    for (struct dirent *each; descriptors && (each = readdir(descriptors));) {
        char target[64] = "";
        count += readlinkat(dirfd(descriptors), each->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, "perf_event");
    }
    if (descriptors) {
        closedir(descriptors);
    }
    return count;
}

static int count_events(void)
{
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    int count = 0;
    for (struct dirent *each; (each = readdir(threads));) {
        count += each->d_name[0] == '.' ? 0 : count_events_in(each->d_name);
    }
    closedir(threads);
    return count;
}

static double random_slice(void)
{
    return (1000 + next_random(&random_state) % 9000) * 1e-6;
}

static void split_user_code(void)
{
    double large = 0;
    double small = 0;
    while (large < 0.75) {
        large += hot_large(random_slice());
        small += hot_small(large / 3 - small);
    }
    printf("truth hot_large %f\ntruth hot_small %f\n", large, small);
}

static void split_with_kernel(void)
{
    double kernel = 0;
    double user = 0;
    hit_percent = 12;
    while (kernel < 1) {
        kernel += hot_kernel(random_slice());
        user += hot_large(kernel - user);
    }
    printf("truth hot_kernel %f\ntruth hot_large %f\n", kernel, user);
}

static void *live_briefly(void *total)
{
    *(double *)total += hot_small(0.001);
    return NULL;
}

static void start_short_threads(void)
{
    double total = 0;
    for (int i = 0; i < 1000; i++) {
        join_thread(start_thread(live_briefly, (intptr_t)&total, 0));
    }
    printf("truth hot_small %f\n", total);
}

/* A limit of 0 has the effect of a full queue, and takes nothing from the user's other processes.
 */
static void fill_signal_queue(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_SIGPENDING, &limit) == 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, limit.rlim_max}) == 0);
    hot_large(0.1);
}

static void look_at_sigio(void)
{
    struct sigaction action;
    CHECK(sigaction(SIGIO, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK(signal(SIGIO, SIG_DFL) == SIG_DFL);
    fill_signal_queue();
}

static void die_of_own_sigio(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, getpid()) == 0);
    CHECK(fcntl(ends[0], F_SETFL, O_ASYNC) == 0 && write(ends[1], "", 1) == 1);
    hot_large(0.1);
}

static void die_of_sent_sigio(void)
{
    CHECK(raise(SIGIO) == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"user", split_user_code},         {"kernel", split_with_kernel},
        {"threads", start_short_threads},  {"full-queue", fill_signal_queue},
        {"look-at-sigio", look_at_sigio},  {"own-sigio", die_of_own_sigio},
        {"sent-sigio", die_of_sent_sigio},
    };
    zeros = open("/dev/zero", O_RDONLY);
    CHECK(argc == 2 && zeros >= 0);
    find_ticks();
    int events = 0; /* the library's first samples nothing */
    for (double waited = 0; events < 2 && waited < PATIENCE_SECONDS; events = count_events()) {
        waited += lead_in(0.02);
    }
    printf("events %d\n", events);
    fflush(stdout);
    for (int i = 0; i < COUNT(modes); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
        }
    }
    return 0;
}
