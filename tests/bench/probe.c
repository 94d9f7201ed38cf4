/* A workload on libprof's timers, with a stopwatch around the handler, which can be swapped for
 * another. Usage: probe libprof|empty|unw_backtrace HZ WORKLOAD SECONDS */
#include "workloads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 512, USUAL_TICK_HZ = 250 };

/* A handler that takes longer was kept off the CPU, by the scheduler or the hypervisor. */
#define LONGEST_HANDLER_NS 500000

static int log_fd;
static int hz;
static int is_empty;
static int (*unw_backtrace)(void **frames, int size);
static uint64_t longest_cycles;
static _Atomic uint64_t handler_cycles;
static _Atomic uint64_t sampling_signals;

static struct prof_recording_stats stats_when_warm = PROF_STATS_INIT;
static double warm_at;

void __real_handle_sampling_signal(int number, siginfo_t *info, void *context);

void __wrap_handle_sampling_signal(int number, siginfo_t *info, void *context)
{
    /* Above the tick rate libprof gets both kinds of signal, and is charged for both. */
    int is_sample = hz <= USUAL_TICK_HZ || info->si_code != SI_TIMER;
    uint64_t start = cycles_now();
    if (unw_backtrace && is_sample) {
        void *frames[MAX_DEPTH];
        unw_backtrace(frames, MAX_DEPTH);
    } else if (!unw_backtrace && !is_empty) {
        __real_handle_sampling_signal(number, info, context);
    }
    uint64_t cycles = cycles_now() - start;
    if (cycles <= longest_cycles) {
        handler_cycles += cycles;
        sampling_signals += is_sample;
    }
}

static void on_warm(void)
{
    prof_fd_stats(log_fd, &stats_when_warm);
    warm_at = seconds_now();
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        return 2;
    }
    is_empty = strcmp(argv[1], "empty") == 0;
    if (strcmp(argv[1], "unw_backtrace") == 0) {
        unw_backtrace = (int (*)(void **, int))dlsym(dlopen("libunwind.so.8", RTLD_NOW), argv[1]);
    }
    hz = atoi(argv[2]);
    longest_cycles = (uint64_t)(LONGEST_HANDLER_NS * cycles_per_ns());
    log_fd = open("probe.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (prof_enable(log_fd, &(struct prof_options){sizeof(struct prof_options), .hz = hz}) != 0) {
        return puts(prof_last_error());
    }
    run_workload(argv[3], atof(argv[4]), on_warm);

    struct prof_recording_stats stats = PROF_STATS_INIT;
    prof_fd_stats(log_fd, &stats);
    double overhead_ns = (double)(stats.overhead_ns - stats_when_warm.overhead_ns);
    printf("handler_ns %f\n", (double)handler_cycles / cycles_per_ns() / (double)sampling_signals);
    printf("collector_share %f\n", overhead_ns / 1e9 / (seconds_now() - warm_at));
    printf("collector_ns %f\n",
           overhead_ns / (double)(1 + stats.samples - stats_when_warm.samples));
    printf("lost_samples %lu\n", stats.lost_samples);
    return prof_disable(log_fd) != 0;
}
