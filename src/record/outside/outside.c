#include "outside/outside.h"

#include "base/clock.h"
#include "base/failure.h"
#include "outside/attach.h"
#include "outside/follow.h"
#include "outside/kernel_names.h"
#include "outside/unsampled_time.h"

#include <errno.h>
#include <poll.h>

/* A short-lived process's files and command can be read only while it is there. */
#define DRAIN_INTERVAL_NS (20 * NS_PER_MS)
#define WATCHED_FLUSH_INTERVAL_NS (100 * NS_PER_MS)
#define FLUSH_INTERVAL_NS NS_PER_SECOND

static struct {
    struct outside_options options;
    bool is_started;
    bool awaits_exec;
    int log_fd; /* or -1 */
    uint64_t deadline_ns;
    uint64_t flush_ns;
} session;

int outside_open(const struct outside_options *options)
{
    session.options = *options;
    int result = perf_events_check();
    bool reaches_kernel = result == 0 && perf_events_reach_kernel();
    if (result == 0 && options->has_kernel_frames) {
        result = reaches_kernel ? kernel_names_load()
                                : failure(EACCES, "the kernel's frames take privilege: run prof as "
                                                  "root, or leave out --kernel");
    }
    result = result ? result : address_spaces_open();
    result = result ? result : perf_events_open(options->hz, options->has_kernel_frames);
    unsampled_time_prepare(options->hz, reaches_kernel);
    follow_prepare(options->max_depth);
    return result;
}

static void start_countdown(void)
{
    uint64_t duration_ns = session.options.duration_ns;
    session.deadline_ns = duration_ns ? clock_now() + duration_ns : NEVER;
}

int outside_attach(const pid_t *pids, size_t count, bool awaits_exec)
{
    session.deadline_ns = NEVER;
    session.awaits_exec = awaits_exec;
    if (!awaits_exec) {
        start_countdown();
    }
    return attach_processes(pids, count, awaits_exec);
}

int outside_start(const struct outside_destination *destination)
{
    int result = outside_log_open(&session.options, destination);
    if (result == 0) {
        session.is_started = true;
        session.log_fd = outside_log_is_watched() ? destination->fd : -1;
        attach_announce();
    }
    return result;
}

/* Returns the time up to which all is written. */
static uint64_t drain(void)
{
    uint64_t now_ns = clock_now();
    perf_events_drain(now_ns, follow_record);
    return now_ns;
}

static uint64_t drain_with_times(void)
{
    for (struct target_thread *each = targets_first_thread(); each; each = each->next) {
        unsampled_time_read(each);
    }
    return drain();
}

static uint64_t drain_and_flush(void)
{
    uint64_t drained_ns = drain_with_times();
    for (struct target_thread *each = targets_first_thread(); each; each = each->next) {
        if (!each->process->awaits_exec) {
            unsampled_time_settle(each, drained_ns, false);
        }
    }
    follow_tidy_up(drained_ns);
    outside_log_flush();
    session.flush_ns =
        drained_ns + (outside_log_is_watched() ? WATCHED_FLUSH_INTERVAL_NS : FLUSH_INTERVAL_NS);
    return drained_ns;
}

bool outside_step(int wake_fd)
{
    /* A viewer asks for the end by shutting down its side of the socket. */
    struct pollfd others[] = {{.fd = session.log_fd, .events = POLLRDHUP},
                              {.fd = wake_fd, .events = POLLIN}};
    uint64_t now_ns = clock_now();
    uint64_t left_ns = session.deadline_ns > now_ns ? session.deadline_ns - now_ns : 0;
    perf_events_await(others, sizeof others / sizeof *others,
                      left_ns < DRAIN_INTERVAL_NS ? left_ns : DRAIN_INTERVAL_NS);
    if (others[0].revents || clock_now() >= session.deadline_ns) {
        return false;
    }
    outside_log_tend(clock_now() >= session.flush_ns ? drain_and_flush() : drain());
    if (session.awaits_exec && outside_log_totals().recordings > 0) {
        session.awaits_exec = false;
        start_countdown();
    }
    return targets_have_named_process();
}

int outside_close(void)
{
    if (session.is_started) {
        enum end_reason reason =
            clock_now() >= session.deadline_ns ? END_DURATION_LIMIT : END_STOPPED;
        perf_events_stop();
        uint64_t end_ns = drain_with_times();
        for (struct target_thread *each; (each = targets_first_thread());) {
            follow_let_go(each, end_ns,
                          each->process->running_count || !each->ended_ns ? reason : END_EXIT);
        }
    }
    while (targets_first_thread()) {
        targets_remove_thread(targets_first_thread(), clock_now(), END_STOPPED);
    }
    perf_events_close();
    address_spaces_close();
    return outside_log_close();
}
