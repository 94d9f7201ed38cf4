#include "collector/collector.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "base/pipe_read.h"
#include "collector/boundaries.h"
#include "collector/cpu_accounting.h"
#include "collector/discovery.h"
#include "collector/drain.h"
#include "collector/go_host.h"
#include "collector/heap.h"
#include "collector/missed_ticks.h"
#include "collector/rotation.h"
#include "collector/sampling_rates.h"
#include "collector/span_harvest.h"
#include "process/modules.h"
#include "process/startup_modules.h"
#include "runtimes/generated_code.h"
#include "runtimes/jit_ranges.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"
#include "stacks/generated_step.h"
#include "stacks/naming.h"
#include "unwind/learner.h"
#include "waits/waits.h"

#include <errno.h>
#include <sys/prctl.h>

#define FLUSH_INTERVAL_NS CALM_CHECK_NS /* so a calm host needs no round in between */
#define LINGER_NS (850 * NS_PER_MS)

struct job {
    struct job *next;
    void (*run)(void *argument);
    void *argument;
    bool is_done;
};

static struct run_state *const run = &collector.run;

int collector_prepare(void)
{
    if (!startup_modules()) {
        own_threads_prepare();
    }
    int result = learner_prepare();
    if (result == 0 && !startup_modules_prepare()) {
        return failure(ENOMEM, "there is no memory for the list of modules");
    }
    return result;
}

static void run_jobs(struct job *job)
{
    while (job) {
        struct job *next = job->next;
        if (job->run) {
            job->run(job->argument);
        }
        job->is_done = true;
        recorder_announce_change();
        job = next;
    }
}

static bool has_lingered(void)
{
    return run->skips_lingering || clock_now() >= run->last_end_ns + LINGER_NS;
}

static void do_periodic_work(void)
{
    run->flush_at_ns = clock_now() + go_host_flush_interval(FLUSH_INTERVAL_NS);
    rates_review_quota();
    accounting_tend();
    heap_note_memory(false);
    recordings_flush();
    if (run->has_lingering_timers && has_lingered()) {
        run->has_lingering_timers = false;
        rates_apply(true);
    }
}

static void forget_unloaded_modules(void)
{
    if (modules_hide_unloaded()) {
        discovery_stay_alert(); /* the next may have to be read before it goes */
        slots_await_handlers();
        heap_await_captures();
        heap_drain();
        drain_rings();
        naming_forget();
        waits_forget_hidden_modules();
        modules_free_hidden();
    }
}

static void do_round(void)
{
    struct job *jobs = run->jobs;
    run->jobs = NULL;
    jit_ranges_start_keeping();
    rates_check_handler();
    if (generated_code_is_fleeting()) {
        discovery_stay_alert();
    }
    discovery_check(accounting_is_short());
    boundaries_end_due();
    recordings_follow_title();
    go_host_tend();
    uint64_t drained_ns = clock_now();
    heap_drain();
    drain_rings();
    if (!waits_probe_threads()) {
        discovery_suspect();
    }
    spans_tend();
    generated_code_done_until(drained_ns);
    boundaries_write_posted_notes();
    heap_tend();
    boundaries_write_ends(drained_ns);
    run_jobs(jobs);
    rotation_tend(drained_ns);
    heap_tend();
    if (clock_now() >= run->flush_at_ns) {
        do_periodic_work();
    }
    forget_unloaded_modules();
    if (!recordings_take_events()) {
        jit_ranges_set_horizon(NEVER);
    }
    if (discovery_is_host_gone()) {
        own_threads_exit_for_host();
    }
}

/* Its writer would keep the process alive, and only the collector notices that the host is gone. */
static bool has_ended_unwritten(const struct recording *recording)
{
    return recording->state == RECORDING_ENDED && !output_is_done(recording->output);
}

static bool is_needed(void)
{
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (recording_takes_events(each) || has_ended_unwritten(each)) {
            return true;
        }
    }
    return run->jobs || !has_lingered();
}

static void release_everything(void)
{
    while (threads_first()) {
        discovery_end_thread(threads_first());
    }
    drain_free_ended(threads_take_ended());
    missed_ticks_end_lease(NULL);
    heap_tend();
    waits_release();
    slots_trim();
    naming_forget();
    generated_code_close();
    generated_steps_forget();
    modules_close();
    number_map_clear(&run->discovery.ended_missed);
    *run = (struct run_state){0};
    recorder_announce_change();
}

static uint64_t next_round_ns(void)
{
    uint64_t next_ns = clock_now() + run->discovery.interval_ns;
    next_ns = next_ns < waits_next_probe_ns() ? next_ns : waits_next_probe_ns();
    uint64_t deadline_ns = recordings_next_deadline_ns();
    next_ns = next_ns < deadline_ns ? next_ns : deadline_ns;
    return next_ns < run->flush_at_ns ? next_ns : run->flush_at_ns;
}

static void collect(void)
{
    struct pipe_reader pipe;
    pipe_reader_install(&pipe);
    for (;;) {
        uint32_t seen = wakeup_count(&sampler.collector_wakeup);
        do_round();
        if (!is_needed()) {
            break;
        }
        uint64_t deadline_ns = next_round_ns();
        own_thread_report_cpu();
        recorder_unlock();
        wakeup_await(&sampler.collector_wakeup, seen, deadline_ns);
        recorder_lock();
    }
    pipe_reader_remove(&pipe);
    release_everything();
}

static void run_collector(void *unused, struct own_fd no_fd)
{
    (void)unused;
    (void)no_fd;
    is_on_collector = true;
    own_fd_on_shortage(modules_spare_file);
    learner_try_library();
    recorder_lock();
    while (run->is_running || collector.standbys) {
        if (run->is_running) {
            prctl(PR_SET_NAME, "prof-collector");
            collect();
            prctl(PR_SET_NAME, SPARE_THREAD_NAME);
        } else {
            recorder_await_change();
        }
    }
    collector.has_thread = false;
    recorder_unlock();
}

static int ensure_thread(void)
{
    int result =
        collector.has_thread ? 0 : own_thread_start(SPARE_THREAD_NAME, -1, run_collector, NULL);
    if (result != 0) {
        return failure(-result, "the collector thread cannot be started: %s", errno_text(-result));
    }
    collector.has_thread = true;
    result = learner_await_trial();
    return result ? result : handler_install();
}

int collector_stand_by(void)
{
    int result = ensure_thread();
    collector.standbys += result == 0;
    return result;
}

void collector_stand_down(void)
{
    collector.standbys--;
    recorder_announce_change();
}

int collector_start(void)
{
    int result = sampling_signal() < 0 ? sampling_signal() : 0;
    if (run->is_running || result != 0) {
        return result ? result : rates_take_signal();
    }
    result = timers_probe();
    result = result ? result : ensure_thread();
    if (result != 0) {
        return result;
    }
    if (!slots_open() || !modules_open()) {
        return failure(ENOMEM, "there is no memory to start sampling");
    }
    run->is_running = true;
    run->discovery.interval_ns = USUAL_CHECK_NS;
    recorder_announce_change();
    return 0;
}

void collector_run(void (*job)(void *argument), void *argument)
{
    assert(run->is_running && !is_on_collector);
    struct job request = {.next = run->jobs, .run = job, .argument = argument};
    run->jobs = &request;
    wakeup_send(&sampler.collector_wakeup);
    while (!request.is_done) {
        recorder_await_change();
    }
} /* NOLINT(clang-analyzer-core.StackAddressEscape): the collector has taken the request */
