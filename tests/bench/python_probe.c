/* libprof with a stopwatch around its handler, for a Python program to load with ctypes. */
#include "workloads.h"

#include <fcntl.h>
#include <prof/prof.h>
#include <signal.h>
#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))

/* A handler that takes longer was kept off the CPU, by the scheduler or the hypervisor. */
#define LONGEST_HANDLER_NS 500000

static int log_fd;
static double cycles_in_ns;
static _Atomic uint64_t handler_cycles;

void __real_handle_sampling_signal(int number, siginfo_t *info, void *context);

void __wrap_handle_sampling_signal(int number, siginfo_t *info, void *context)
{
    uint64_t start = cycles_now();
    __real_handle_sampling_signal(number, info, context);
    uint64_t cycles = cycles_now() - start;
    handler_cycles += (double)cycles <= LONGEST_HANDLER_NS * cycles_in_ns ? cycles : 0;
}

EXPORTED int probe_start(int wants_python)
{
    cycles_in_ns = cycles_per_ns();
    log_fd = open("probe.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = wants_python ? PROF_PYTHON : 0;
    return prof_enable(log_fd, &options);
}

/* Gives the nanoseconds so far in the handler, and in libprof's threads. */
EXPORTED void probe_read(double ns[2])
{
    struct prof_recording_stats stats = PROF_STATS_INIT;
    prof_fd_stats(log_fd, &stats);
    ns[0] = (double)handler_cycles / cycles_in_ns;
    ns[1] = (double)stats.overhead_ns;
}

EXPORTED int probe_stop(void)
{
    return prof_disable(log_fd);
}
