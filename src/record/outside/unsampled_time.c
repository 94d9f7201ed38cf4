#include "outside/unsampled_time.h"

#include "base/clock.h"

#include <limits.h>

static uint64_t period_ns;
static enum loss_reason usual_reason;

void unsampled_time_prepare(uint32_t hz, bool samples_reach_kernel)
{
    period_ns = NS_PER_SECOND / hz;
    usual_reason = samples_reach_kernel ? LOSS_NOT_COVERED : LOSS_KERNEL_TIME;
}

/* Rounds so that nothing is lost in the long run. */
static uint64_t account_us(struct target_thread *thread, uint64_t ns)
{
    uint64_t before_us = thread->accounted_ns / NS_PER_US;
    thread->accounted_ns += ns;
    return thread->accounted_ns / NS_PER_US - before_us;
}

uint64_t unsampled_time_count_sample(struct target_thread *thread, unsigned cpu)
{
    thread->cpus_used |= UINT64_C(1) << cpu % (sizeof thread->cpus_used * CHAR_BIT);
    return account_us(thread, period_ns);
}

bool unsampled_time_add_total(struct target_thread *thread, uint64_t ns)
{
    thread->totals_ns += ns;
    thread->partial_periods_ns += ns % period_ns;
    thread->cpu_ns = thread->totals_ns > thread->cpu_ns ? thread->totals_ns : thread->cpu_ns;
    return ++thread->total_count == perf_events_cpu_count();
}

static uint64_t held_back_ns(const struct target_thread *thread)
{
    if (thread->total_count == perf_events_cpu_count()) {
        return thread->partial_periods_ns;
    }
    return period_ns * (thread->cpus_used ? (uint64_t)__builtin_popcountll(thread->cpus_used) : 1);
}

/* Returns 0 if the thread has gone. */
static uint64_t present_cpu_ns(const struct target_thread *thread)
{
    return thread->is_founder ? family_founder_cpu_ns(thread->family)
                              : target_cpu_ns(thread->process->pid, (pid_t)thread->log.tid);
}

void unsampled_time_read(struct target_thread *thread)
{
    thread->read_at_ns = clock_now();
    uint64_t ns = present_cpu_ns(thread);
    thread->cpu_ns = ns > thread->cpu_ns ? ns : thread->cpu_ns;
}

static void write_loss(struct target_thread *thread, uint64_t time_ns, uint64_t ns,
                       enum loss_reason reason)
{
    struct log_event loss = {
        .type = RECORD_LOSS,
        .time_ns = time_ns,
        .weight_us = account_us(thread, ns),
        .loss.reason = reason,
        .loss.samples = reason == LOSS_RING_FULL ? (ns + period_ns / 2) / period_ns : 0,
    };
    if (loss.weight_us) {
        targets_write(thread, &loss);
    }
}

static void explain_up_to(struct target_thread *thread, uint64_t time_ns, uint64_t cpu_ns)
{
    uint64_t explained_ns = thread->accounted_ns + held_back_ns(thread);
    if (cpu_ns > explained_ns) {
        bool has_overflowed = perf_events_overflow_ns() >= thread->settled_at_ns;
        write_loss(thread, time_ns, cpu_ns - explained_ns,
                   has_overflowed ? LOSS_RING_FULL : usual_reason);
    }
}

void unsampled_time_settle_at_exec(struct target_thread *thread, uint64_t exec_ns)
{
    if (exec_ns < thread->settled_at_ns + period_ns) {
        return; /* as it is after most forks */
    }
    struct cpu_reading reading = {.cpu_ns = present_cpu_ns(thread)};
    reading.time_ns = clock_now();
    if (reading.cpu_ns == 0) {
        reading = perf_events_foresee_total(thread->family, (pid_t)thread->log.tid);
    }
    if (reading.time_ns >= exec_ns && reading.cpu_ns > reading.time_ns - exec_ns) {
        explain_up_to(thread, exec_ns, reading.cpu_ns - (reading.time_ns - exec_ns));
    }
}

void unsampled_time_settle(struct target_thread *thread, uint64_t time_ns, bool is_last)
{
    explain_up_to(thread, time_ns, thread->cpu_ns);
    if (is_last && thread->cpu_ns > thread->accounted_ns) {
        write_loss(thread, time_ns, thread->cpu_ns - thread->accounted_ns, LOSS_NOT_COVERED);
    }
    thread->settled_at_ns = thread->read_at_ns ? thread->read_at_ns : thread->settled_at_ns;
}
