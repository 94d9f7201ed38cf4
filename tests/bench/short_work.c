/* Work that is hard to account for, with the truth about it printed as "truth NAME SECONDS".
 * Usage: short_work cycles|regions|labels HZ */
#include "support/work.h"
#include "workloads.h"

#include <prof/prof.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECES = 2000, REQUESTS = 4000 };

DEFINE_WORK(hot_piece)
DEFINE_WORK(between_pieces)

static atomic_int next_request;

/* By elapsed time, since reading the CPU clock makes a thread dodge the tick. A piece that took
 * twice as long as usual was kept off the CPU, and counts as usual. */
static double time_on_cpu(double *seconds)
{
    double usual = median_of(seconds, PIECES);
    double total = 0;
    for (int i = 0; i < PIECES; i++) {
        total += seconds[i] < 2 * usual ? seconds[i] : usual;
    }
    return total;
}

static void run_pieces(int log, const struct prof_options *options, int are_cycles)
{
    static double seconds[PIECES];
    unsigned seed = 1;
    for (int i = 0; i < PIECES; i++) {
        are_cycles ? (void)prof_enable(log, options) : prof_region_begin("piece");
        double start = seconds_now();
        hot_piece(1);
        seconds[i] = seconds_now() - start;
        are_cycles ? (void)prof_disable(log) : prof_region_end();
        between_pieces(rand_r(&seed) % 1000 / 1000.0);
    }
    printf("truth hot_piece %f\n", time_on_cpu(seconds));
}

static void *serve(void *unused)
{
    for (int i = next_request++; i < REQUESTS; i = next_request++) {
        prof_label_set("type", i % 4 ? "large" : "small");
        hot_piece(0.5 + i * 7919 % 997 / 997.0);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        return 2;
    }
    int log = create_log("host.log");
    struct prof_options options = {sizeof options, .hz = atoi(argv[2])};
    if (strcmp(argv[1], "cycles") == 0) {
        run_pieces(log, &options, 1);
        return 0;
    }
    prof_enable(log, &options);
    if (strcmp(argv[1], "regions") == 0) {
        run_pieces(log, &options, 0);
    } else {
        pthread_t pool[] = {spawn(serve, NULL), spawn(serve, NULL)};
        join(pool[0]);
        join(pool[1]);
    }
    return prof_disable(log) != 0;
}
