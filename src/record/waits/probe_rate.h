/* Decides how often waiting threads are probed.
 *
 * A round of probes costs much the same whether or not the process does anything, and a server may
 * have dozens of processes that mostly sleep. So at the default rate the rounds are paid from 0.5%
 * of the process's own CPU time and 0.05% of a core, and a higher sampling rate buys more. Say that
 * a round costs 60 us and the process uses half a core. That pays 3 ms a second, for a round every
 * 20 ms. Whatever they cost, rounds are never further apart than a
 * hundredth of the newest recording so far, so that a short one has enough of them.
 *
 * The interval follows slow averages, and not what the last probe found, which would favour the
 * waits that make it shorter. */
#ifndef PROF_WAITS_PROBE_RATE_H
#define PROF_WAITS_PROBE_RATE_H

#include "base/clock.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (100 * NS_PER_MS)

/* Sums in which older rounds count for less. */
struct probe_rounds {
    double count;
    double elapsed_ns;
    double host_cpu_ns;
    double cost_ns;
};

void probe_rounds_add(struct probe_rounds *sum, uint64_t elapsed_ns, uint64_t host_cpu_ns,
                      uint64_t cost_ns);

/* The mean time until the next round, for a recording of this rate and age. */
uint64_t probe_interval_ns(const struct probe_rounds *sum, uint32_t hz, uint64_t age_ns);

#endif
