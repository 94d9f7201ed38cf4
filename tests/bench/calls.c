/* What the calls themselves cost, through the shared library, and what is left running afterwards.
 */
#include "workloads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHEAP_CALLS = 5000000, CYCLES = 1000, GPERFTOOLS_CYCLES = 250 };

static int log_fd;
static int (*gperftools_start)(const char *path);
static void (*gperftools_stop)(void);

#define PRINT_TIME(name, count, ...)                                                               \
    do {                                                                                           \
        double start = seconds_now();                                                              \
        for (int i = 0; i < (count); i++) {                                                        \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        printf(name " %f\n", 1e9 * (seconds_now() - start) / (count));                             \
    } while (0)

static void cycle(void)
{
    if (prof_enable(log_fd, NULL) != 0 || prof_disable(log_fd) != 0) {
        exit(puts(prof_last_error()));
    }
}

static void print_leftovers(void)
{
    char command[256];
    snprintf(command, sizeof command,
             "echo timers_left $(grep -c ^ID /proc/%d/timers); "
             "echo threads_left $(($(ls /proc/%d/task | wc -l) - 1))",
             getpid(), getpid());
    fflush(stdout);
    if (system(command) != 0) {
        exit(1);
    }
}

int main(void)
{
    log_fd = open("calls.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    cycle();
    off_t before = lseek(log_fd, 0, SEEK_CUR);
    PRINT_TIME("cycle_ns", CYCLES, cycle());
    printf("cycle_bytes %f\n", (double)(lseek(log_fd, 0, SEEK_CUR) - before) / CYCLES);

    const char *ids[] = {"4f1c2a9e-77b0", "9d03be55-1c2f"};
    prof_enable(log_fd, NULL);
    PRINT_TIME("region_ns", CHEAP_CALLS, prof_region_begin("handle request"), prof_region_end());
    prof_label_set("route", "/search");
    PRINT_TIME("label_ns", CHEAP_CALLS, prof_label_set("request", ids[i % 2]));
    const prof_script_function *function;
    prof_script_define("area", "shapes.lua", 12, &function);
    PRINT_TIME("script_ns", CHEAP_CALLS, prof_script_push(function, PROF_HERE), prof_script_pop());
    prof_disable(log_fd);
    sleep(1);
    print_leftovers();

    void *gperftools = dlopen("libprofiler.so.0", RTLD_NOW);
    if (gperftools) {
        gperftools_start = (int (*)(const char *))dlsym(gperftools, "ProfilerStart");
        gperftools_stop = (void (*)(void))dlsym(gperftools, "ProfilerStop");
        PRINT_TIME("gperftools_cycle_ns", GPERFTOOLS_CYCLES, gperftools_start("calls.prof"),
                   gperftools_stop());
    }
    return 0;
}
