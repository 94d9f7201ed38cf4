/* What a pass through a region costs, and how much log a flood of them makes. Costs are the least
 * CPU time of many short batches, so that they mean something on a busy machine too. */
#include "base/clock.h"

#include <fcntl.h>
#include <prof/prof.h>
#include <prof/reader.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCHES = 300, BATCH = 10000, THREADS = 2, SECONDS = 3, PASSES_PER_MS = 500 };

#define PRINT_COST(name, ...)                                                                      \
    do {                                                                                           \
        uint64_t least = UINT64_MAX;                                                               \
        for (int batch = 0; batch < BATCHES; batch++) {                                            \
            uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);                                  \
            for (int i = 0; i < BATCH; i++) {                                                      \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            uint64_t ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;                             \
            least = ns < least ? ns : least;                                                       \
        }                                                                                          \
        printf(name " %f\n", (double)least / BATCH);                                               \
    } while (0)

static int begin(uint32_t flags)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = flags;
    int log = open("spans.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (prof_enable(log, &options) != 0) {
        exit(puts(prof_last_error()));
    }
    return log;
}

/* Each pass takes its whole share of the time, so that nearly every sample falls in one. */
static void *flood(void *unused)
{
    for (int i = 0; i < SECONDS * 1000 * PASSES_PER_MS; i++) {
        PROF_REGION("handle request");
        for (uint64_t until = clock_now() + NS_PER_MS / PASSES_PER_MS - 150; clock_now() < until;) {
        }
    }
    return unused;
}

static uint64_t count_passes(void)
{
    prof_reader *reader;
    if (prof_reader_open("spans.log", PROF_READ_SPANS, &reader) != 0) {
        exit(puts(prof_reader_last_error()));
    }
    uint64_t count = 0;
    for (const struct prof_event *event; prof_reader_next(reader, &event) == PROF_NEXT_EVENT;) {
        count += event->counts ? event->counts->count : 0;
    }
    prof_reader_close(reader);
    return count;
}

int main(void)
{
    PRINT_COST("two_clocks_ns", clock_now(), clock_now());
    int log = begin(0);
    PRINT_COST("region_ns", prof_region_begin("handle request"), prof_region_end());
    prof_disable(log);
    log = begin(PROF_SPANS);
    PRINT_COST("span_ns", prof_region_begin("handle request"), prof_region_end());
    prof_disable(log);

    log = begin(PROF_SPANS);
    uint64_t start = clock_now();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, flood, NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    prof_disable(log);
    double seconds = (double)(clock_now() - start) / 1e9;
    double passes = THREADS * SECONDS * 1000.0 * PASSES_PER_MS;
    printf("uncounted %f\n", passes - (double)count_passes());
    printf("passes_per_second %f\n", passes / seconds);
    printf("bytes_per_second %f\n", (double)lseek(log, 0, SEEK_CUR) / seconds);
    return 0;
}
