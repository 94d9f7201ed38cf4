#include "reader/totals.h"

#include "reader/report.h"

static void widen_span(struct prof_totals *totals, const struct prof_event *event)
{
    int64_t first_ns = event->time_ns;
    if (event->type == PROF_EVENT_WAIT) {
        first_ns -= (int64_t)event->wait_ns;
    }
    if (totals->last_ns == 0 || first_ns < totals->first_ns) {
        totals->first_ns = first_ns;
    }
    if (event->time_ns > totals->last_ns) {
        totals->last_ns = event->time_ns;
    }
}

static void raise_to(uint64_t *highest, uint64_t value)
{
    *highest = value > *highest ? value : *highest;
}

__attribute__((cold, noinline)) static int fail_too_long(void)
{
    return fail_because(EOVERFLOW, "the log's times add up to more than 292 years");
}

static inline int add_weight(struct prof_totals *totals, const struct prof_event *event)
{
    totals->weight_ns += event->weight_ns;
    if (event->recording->has_header) {
        widen_span(totals, event);
    }
    return totals->weight_ns > INT64_MAX ? fail_too_long() : 0;
}

/* Out of line, so that a sample sets up no stack frame. */
__attribute__((noinline)) static int add_other(struct prof_totals *totals,
                                               const struct prof_event *event)
{
    switch (event->type) {
    case PROF_EVENT_WAIT:
        totals->wait_ns += event->wait_ns;
        break;
    case PROF_EVENT_LOSS:
        *(event->code < PROF_LOSS_NOT_COVERED ? &totals->lost_ns : &totals->unsampled_ns) +=
            event->cpu_ns;
        totals->loss_ns[event->code % PROF_LOSS_REASONS] += event->cpu_ns;
        totals->lost_samples += event->samples;
        totals->lost_wait_ns += event->wait_ns;
        break;
    case PROF_EVENT_OVERHEAD:
        totals->overhead_ns += event->cpu_ns;
        break;
    case PROF_EVENT_ALLOCATION:
        totals->allocated_bytes += event->bytes;
        totals->allocations += event->blocks;
        totals->allocation_samples += event->code == 0;
        totals->lost_bytes[event->code % PROF_LOSS_NOT_COVERED] += event->code ? event->bytes : 0;
        break;
    case PROF_EVENT_LIVE:
        totals->live_bytes += event->bytes;
        totals->live_blocks += event->blocks;
        totals->live_samples++;
        break;
    case PROF_EVENT_MEMORY:
        raise_to(&totals->most_live_bytes, event->bytes);
        raise_to(&totals->most_resident_bytes, event->resident_bytes);
        raise_to(&totals->most_anonymous_bytes, event->anonymous_bytes);
        break;
    default:
        return 0;
    }
    if ((totals->allocated_bytes | totals->live_bytes) > INT64_MAX) {
        return fail_because(EOVERFLOW, "the log's blocks add up to more than 8 EiB");
    }
    totals->weight_variance += event->weight_variance;
    uint64_t times =
        totals->wait_ns | totals->lost_wait_ns | totals->overhead_ns | totals->lost_samples;
    return times > INT64_MAX ? fail_too_long() : add_weight(totals, event);
}

int totals_add(struct prof_totals *totals, const struct prof_event *event)
{
    if (event->type != PROF_EVENT_SAMPLE) {
        return add_other(totals, event);
    }
    totals->samples++;
    totals->cpu_ns += event->cpu_ns;
    totals->truncated_ns += event->stack->is_truncated ? event->cpu_ns : 0;
    return add_weight(totals, event);
}
