/* Four threads, one function each, take 50, 30, 15 and 5 % of the CPU time, and print what they
 * used. Exposes: samples shared unfairly among threads, and totals that do not match the time
 * spent. */
#include "host.h"

KEEP void hot_known_split_50(double total)
{
    SPIN_CPU(0.50 * total);
}
KEEP void hot_known_split_30(double total)
{
    SPIN_CPU(0.30 * total);
}
KEEP void hot_known_split_15(double total)
{
    SPIN_CPU(0.15 * total);
}
KEEP void hot_known_split_05(double total)
{
    SPIN_CPU(0.05 * total);
}

static struct part {
    const char *name;
    void (*run)(double total);
    double used;
} parts[] = {
    {"hot_known_split_50", hot_known_split_50, 0},
    {"hot_known_split_30", hot_known_split_30, 0},
    {"hot_known_split_15", hot_known_split_15, 0},
    {"hot_known_split_05", hot_known_split_05, 0},
};
static double total_cpu;

static void *worker(void *index)
{
    struct part *part = &parts[(intptr_t)index];
    double start = thread_cpu();
    part->run(total_cpu);
    part->used = thread_cpu() - start;
    return NULL;
}

int main(int argc, char **argv)
{
    total_cpu = 2 * duration(argc, argv); /* the largest part runs for the whole duration */
    run_threads(COUNT(parts), worker, 0);
    double used = 0;
    for (int i = 0; i < COUNT(parts); i++) {
        printf("truth %s %.4f\n", parts[i].name, parts[i].used);
        used += parts[i].used;
    }
    printf("ok %.4f CPU seconds\n", used);
    return 0;
}
