#include "recorder/collector.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "base/pipe_read.h"
#include "process/modules.h"
#include "process/startup_modules.h"
#include "recorder/books.h"
#include "recorder/discovery.h"
#include "recorder/drain.h"
#include "recorder/left_out.h"
#include "recorder/limits.h"
#include "recorder/plan.h"
#include "recorder/runtimes.h"
#include "recorder/stages.h"
#include "recorder/state.h"
#include "recorder/wall.h"
#include "runtimes/generated_code.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"
#include "stacks/generated_step.h"
#include "stacks/naming.h"
#include "unwind/learner.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#define FLUSH_INTERVAL_NS (90 * NS_PER_MS)
#define LINGER_NS (850 * NS_PER_MS)

/* The time between looks for new threads doubles from one of the first two up to the third. */
#define LOOK_AFTER_START_NS NS_PER_MS
#define LOOK_AFTER_FIND_NS (6 * NS_PER_MS)
#define LONGEST_LOOK_NS (FLUSH_INTERVAL_NS / 2)

struct job {
    struct job *next;
    void (*run)(void *argument);
    void *argument;
    bool is_done;
};

static struct {
    bool has_thread;
    unsigned standbys;
    bool is_running;
    bool skips_lingering;
    struct job *jobs;
    uint64_t flush_at_ns;
    uint64_t look_interval_ns;
    uint64_t replanned_for_ns; /* the end after which timers were last cut back */
} collector;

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

bool collector_is_running(void)
{
    return collector.is_running;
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

static void look_for_threads(void)
{
    /* The count of threads stays the same when one replaces another. */
    if ((discovery_is_due() || books_are_short()) && discovery_scan(true)) {
        collector.look_interval_ns = LOOK_AFTER_FIND_NS;
    } else if (collector.look_interval_ns < LONGEST_LOOK_NS) {
        collector.look_interval_ns *= 2;
    }
}

static bool has_lingered(void)
{
    return collector.skips_lingering || clock_now() >= stages_last_end_ns() + LINGER_NS;
}

static void do_periodic_work(void)
{
    collector.flush_at_ns = clock_now() + FLUSH_INTERVAL_NS;
    plan_review_quota();
    books_settle(false);
    recordings_flush();
    if (collector.replanned_for_ns != stages_last_end_ns() && has_lingered()) {
        collector.replanned_for_ns = stages_last_end_ns();
        plan_apply(true);
    }
}

static void do_round(void)
{
    struct job *jobs = collector.jobs;
    collector.jobs = NULL;
    plan_check_handler();
    look_for_threads();
    uint64_t drained_ns = clock_now();
    drain_rings();
    wall_look();
    generated_code_done_until(drained_ns);
    runtimes_note_imbalance();
    left_out_write_notes();
    run_jobs(jobs);
    limits_enforce(drained_ns);
    segments_tend(drained_ns);
    if (clock_now() >= collector.flush_at_ns) {
        do_periodic_work();
    }
    drain_forget_unloaded_modules();
    if (discovery_is_host_gone()) {
        own_threads_exit_for_host();
    }
}

/* Its writer would keep the process alive, and only the collector notices that the host is gone. */
static bool has_ended_unwritten(const struct recording *recording)
{
    return recording->stage == RECORDING_ENDED && !output_is_done(recording->output);
}

static bool is_needed(void)
{
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (recording_takes_events(each) || has_ended_unwritten(each)) {
            return true;
        }
    }
    return collector.jobs || !has_lingered();
}

static void release_everything(void)
{
    while (threads_first()) {
        thread_end(threads_first());
    }
    struct thread *next;
    for (struct thread *thread = threads_take_ended(); thread; thread = next) {
        next = thread->next;
        thread_free(thread);
    }
    wall_release();
    slots_trim();
    naming_forget();
    generated_code_close();
    generated_steps_forget();
    modules_close();
    plan_reset();
    discovery_reset();
    books_reset();
    collector.is_running = false;
    recorder_announce_change();
}

static uint64_t next_round_ns(void)
{
    uint64_t interval_ns = collector.look_interval_ns;
    uint64_t look_at_ns =
        clock_now() + (interval_ns < LONGEST_LOOK_NS ? interval_ns : LONGEST_LOOK_NS);
    look_at_ns = look_at_ns < wall_next_look_ns() ? look_at_ns : wall_next_look_ns();
    return look_at_ns < collector.flush_at_ns ? look_at_ns : collector.flush_at_ns;
}

static void collect(void)
{
    struct pipe_reader pipe;
    pipe_reader_install(&pipe);
    for (;;) {
        uint32_t rings = bell_count(&sampler.collector_bell);
        do_round();
        if (!is_needed()) {
            break;
        }
        uint64_t deadline_ns = next_round_ns();
        own_thread_report_cpu();
        recorder_unlock();
        bell_wait(&sampler.collector_bell, rings, deadline_ns);
        recorder_lock();
    }
    pipe_reader_remove(&pipe);
    release_everything();
}

static void run_collector(void *unused, struct own_fd no_fd)
{
    (void)unused;
    (void)no_fd;
    own_fd_on_shortage(modules_spare_file);
    recorder_lock();
    while (collector.is_running || collector.standbys) {
        if (collector.is_running) {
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
    return handler_install();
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
    if (collector.is_running || result != 0) {
        return result ? result : plan_take_signal();
    }
    result = timers_probe();
    result = result ? result : ensure_thread();
    if (result != 0) {
        return result;
    }
    if (!slots_open() || !modules_open()) {
        return failure(ENOMEM, "there is no memory to start sampling");
    }
    collector.is_running = true;
    collector.skips_lingering = false;
    collector.look_interval_ns = LONGEST_LOOK_NS;
    recorder_announce_change();
    return 0;
}

void collector_run(void (*job)(void *argument), void *argument)
{
    struct job request = {.next = collector.jobs, .run = job, .argument = argument};
    collector.jobs = &request;
    bell_ring(&sampler.collector_bell);
    while (!request.is_done) {
        recorder_await_change();
    }
} /* NOLINT(clang-analyzer-core.StackAddressEscape): the collector has taken the request */

void collector_begin_recordings(void *unused)
{
    (void)unused;
    bool were_wanted = plan_rate_for_new_threads() != 0;
    plan_review_quota();
    plan_apply(false);
    if (discovery_scan(were_wanted)) {
        plan_apply(false);
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        recording_begin(each);
    }
    collector.flush_at_ns = 0; /* so that the log has its header at once */
    collector.look_interval_ns = LOOK_AFTER_START_NS;
}

void collector_expect_threads(void)
{
    if (collector.look_interval_ns >= LONGEST_LOOK_NS) {
        collector.look_interval_ns = LOOK_AFTER_START_NS;
        bell_ring(&sampler.collector_bell);
    }
}

void collector_skip_lingering(void)
{
    collector.skips_lingering = true;
    bell_ring(&sampler.collector_bell);
}

void collector_reset_after_fork(void)
{
    memset(&collector, 0, sizeof collector);
}
