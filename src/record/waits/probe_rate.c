#include "waits/probe_rate.h"

enum {
    USUAL_HZ = 250,
    HOST_CPU_PARTS = 200,
    CORE_PARTS = 2000,
    AGE_PARTS = 100,
    ROUNDS_REMEMBERED = 32,
    WAKE_UP_NS = 30000, /* the collector's cost around a round, with cold caches */
};

static void add(double *sum, uint64_t value)
{
    *sum += (double)value - *sum / ROUNDS_REMEMBERED;
}

void probe_rounds_add(struct probe_rounds *sum, uint64_t elapsed_ns, uint64_t host_cpu_ns,
                      uint64_t cost_ns)
{
    add(&sum->count, 1);
    add(&sum->elapsed_ns, elapsed_ns);
    add(&sum->host_cpu_ns, host_cpu_ns);
    add(&sum->cost_ns, cost_ns + WAKE_UP_NS);
}

static uint64_t affordable_ns(const struct probe_rounds *sum, uint32_t hz)
{
    double paid_ns =
        (sum->host_cpu_ns / HOST_CPU_PARTS + sum->elapsed_ns / CORE_PARTS) * hz / USUAL_HZ;
    return paid_ns > 0 ? (uint64_t)(sum->elapsed_ns / sum->count * sum->cost_ns / paid_ns) : 0;
}

uint64_t probe_interval_ns(const struct probe_rounds *sum, uint32_t hz, uint64_t age_ns)
{
    uint64_t interval_ns = affordable_ns(sum, hz);
    interval_ns = interval_ns < age_ns / AGE_PARTS ? interval_ns : age_ns / AGE_PARTS;
    interval_ns = interval_ns > NS_PER_SECOND / hz ? interval_ns : NS_PER_SECOND / hz;
    interval_ns = interval_ns < LONGEST_INTERVAL_NS ? interval_ns : LONGEST_INTERVAL_NS;
    return interval_ns > SHORTEST_INTERVAL_NS ? interval_ns : SHORTEST_INTERVAL_NS;
}
