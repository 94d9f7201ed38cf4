/* What the benchmarks run. Each prints its figures as lines of "name value". */
#ifndef TESTS_BENCH_WORKLOADS_H
#define TESTS_BENCH_WORKLOADS_H

#include CYCLES_HEADER
#include <stddef.h>

/* "sqlite", "spin" (40 frames deep), "signals" (the same, counting only what signals take), "busy"
 * (the same on 64 threads) or "idle" (the same beside 2,000 idle threads). `on_warm` is called when
 * the first fifth of the time has passed. */
void run_workload(const char *name, double seconds, void (*on_warm)(void));

double seconds_now(void);

/* Sorts the values. */
double median_of(double *values, size_t count);

double cycles_per_ns(void);

#endif
