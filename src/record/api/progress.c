#include "api/progress.h"

#include "api/handles.h"
#include "api/lifecycle.h"
#include "api/options.h"
#include "base/failure.h"
#include "collector/collector.h"
#include "collector/cpu_accounting.h"
#include "collector/listener.h"
#include "collector/span_harvest.h"
#include "waits/waits.h"

#include <errno.h>
#include <string.h>

static void flush_on_collector(void *unused)
{
    (void)unused;
    accounting_tend();
    waits_cut(spans_harvest());
    recordings_flush();
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->state == RECORDING_RUNNING && !each->output->is_never_awaited) {
            each->flush_mark = each->output->queued_bytes;
        }
    }
}

/* Returns 0 if the output has caught up, -EINPROGRESS, or why it will not. */
static int flush_status(const struct recording *recording, uint64_t began_ns, uint64_t *wake_at_ns)
{
    struct output *output = recording->output;
    /* Relaxed: output_progress publishes both. */
    if (!output || recording->flush_mark <=
                       atomic_load_explicit(&output->written_bytes, memory_order_relaxed)) {
        return 0;
    }
    int error = atomic_load_explicit(&output->error, memory_order_relaxed);
    if (error) {
        return -error;
    }
    uint64_t deadline_ns = began_ns + recording->options.stop_timeout_ms * NS_PER_MS;
    if (output->may_be_stuck && clock_now() >= deadline_ns) {
        return -ETIMEDOUT;
    }
    if (output->may_be_stuck && deadline_ns < *wake_at_ns) {
        *wake_at_ns = deadline_ns;
    }
    return -EINPROGRESS;
}

static int await_outputs(void)
{
    uint64_t began_ns = clock_now();
    for (;;) {
        uint32_t seen = wakeup_count(&output_progress);
        uint64_t wake_at_ns = clock_now() + NS_PER_SECOND / 10; /* a recording may just end */
        int result = 0;
        const struct recording *culprit = NULL;
        for (const struct recording *each = recordings_first(); each; each = each->next) {
            int status = flush_status(each, began_ns, &wake_at_ns);
            if (status == -EINPROGRESS || result == 0) {
                result = status;
                culprit = each;
            }
        }
        if (result != -EINPROGRESS) {
            return result ? explain_output_result(culprit, result) : 0;
        }
        recorder_unlock();
        wakeup_await(&output_progress, seen, wake_at_ns);
        recorder_lock();
    }
}

int progress_flush(void)
{
    struct host_call call;
    lifecycle_enter(&call);
    int result = 0;
    if (recordings_first() && collector.run.is_running) {
        collector_run(flush_on_collector, NULL);
        result = await_outputs();
    }
    lifecycle_leave(&call);
    return result;
}

static uint64_t take_away(uint64_t *from, uint64_t amount)
{
    amount = amount < *from ? amount : *from;
    *from -= amount;
    return amount;
}

static struct prof_recording_stats stats_of(const struct recording *recording)
{
    struct prof_recording_stats stats = recording->stats;
    const struct encoder *encoder = &recording->encoder;
    uint64_t dropped_us = encoder->lost.cpu_us + encoder->writer.dropped.cpu_us;
    uint64_t dropped_samples = encoder->lost.samples + encoder->writer.dropped.samples;
    stats.lost_samples += take_away(&stats.samples, dropped_samples);
    stats.lost_ns += take_away(&stats.sampled_ns, dropped_us * NS_PER_US);
    if (stats.sampled_ns) {
        double hz = (double)stats.samples * (double)NS_PER_SECOND / (double)stats.sampled_ns;
        stats.achieved_hz =
            (uint32_t)(hz + 0.5); /* NOLINT(bugprone-incorrect-roundings): positive */
    }
    if (recording->output) {
        /* Relaxed: a count that stands alone. */
        stats.bytes = atomic_load_explicit(&recording->output->written_bytes, memory_order_relaxed);
    }
    return stats;
}

static int get_stats(const prof_recording *handle, int fd, struct prof_recording_stats *out)
{
    if (!out) {
        return failure(EINVAL, "the stats need a struct to go into; it was NULL");
    }
    struct prof_recording_stats given;
    int result = copy_sized_struct(&given, sizeof given, out, FIRST_STATS_SIZE, "PROF_STATS_INIT");
    if (result != 0) {
        return result;
    }
    if (listener_has_handle(handle)) {
        return failure(EOPNOTSUPP, "a socket has no stats, as each viewer has a recording of its "
                                   "own; use prof info on what prof stream saves");
    }
    if (collector.run.is_running) {
        collector_run(NULL, NULL);
    }
    const struct recording *recording = fd < 0 ? find_by_handle(handle) : find_by_descriptor(fd);
    if (!recording) {
        return -ENOENT;
    }
    struct prof_recording_stats stats = stats_of(recording);
    stats.size = given.size;
    memcpy(out, &stats, given.size < sizeof stats ? given.size : sizeof stats);
    return 0;
}

int progress_stats(prof_recording *handle, struct prof_recording_stats *stats)
{
    struct host_call call;
    lifecycle_enter(&call);
    int result = get_stats(handle, -1, stats);
    lifecycle_leave(&call);
    return result;
}

int progress_fd_stats(int fd, struct prof_recording_stats *stats)
{
    if (fd < 0) {
        return failure(EBADF, "descriptor %d is not open", fd);
    }
    struct host_call call;
    lifecycle_enter(&call);
    int result = get_stats(NULL, fd, stats);
    lifecycle_leave(&call);
    return result;
}
