#include "cli/record_outside.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/pool.h"
#include "cli/record_log.h"
#include "cli/record_stand_in.h"
#include "command/message.h"
#include "outside/outside.h"
#include "outside/perf_events.h"
#include "text/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define PID_SEPARATORS ", \t\r\n"
#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

static int status_of(int result)
{
    return result == 0 ? STATUS_DONE : fail_with("%s", failure_text());
}

static bool is_to_standard_output(const struct outside_request *request)
{
    return !request->destination.directory && strcmp(request->log_path, "-") == 0;
}

static bool is_chatty(const struct outside_request *request)
{
    return !request->is_quiet && isatty(STDERR_FILENO);
}

/* After attaching, so that a mistyped pid leaves the last log as it is. */
static int start_log(struct outside_request *request)
{
    struct outside_destination *destination = &request->destination;
    struct stat file;
    destination->fd = -1;
    int status =
        destination->directory ? STATUS_DONE : open_log(request->log_path, &destination->fd, &file);
    return status ? status : status_of(outside_start(destination));
}

static int finish_log(const struct outside_request *request)
{
    int status = status_of(outside_close());
    uint64_t lost = outside_log_totals().lost_samples;
    if (lost && !request->is_quiet) {
        warn_user("prof fell behind, and %" PRIu64 " samples are [lost]; lower --hz", lost);
    }
    return status;
}

struct pid_list {
    pid_t *pids;
    size_t count;
    size_t capacity;
};

static int parse_pids(const struct command *command, const char *word, struct pid_list *list)
{
    while (*(word += strspn(word, PID_SEPARATORS))) {
        size_t length = strcspn(word, PID_SEPARATORS);
        char *end;
        long long pid = strtoll(word, &end, 10);
        if (!isdigit((unsigned char)*word) || end != word + length || pid < 1 || pid > INT_MAX) {
            return usage_error(command, "'%.*s' is no pid; --pid takes neither names nor a command",
                               (int)length, word);
        }
        list->pids = pool_reserve(list->pids, &list->capacity, list->count + 1, sizeof *list->pids);
        list->pids[list->count++] = (pid_t)pid;
        word = end;
    }
    return STATUS_DONE;
}

/* Returns a signalfd, or -1. Under nohup, a hang-up stays ignored. */
static int catch_interruptions(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        signal(SIGHUP, SIG_DFL);
        sigaddset(&set, SIGHUP);
    }
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void record_until_interrupted(const struct outside_request *request, int interruptions)
{
    uint64_t began_ns = clock_now();
    uint64_t progress_ns = is_chatty(request) ? 0 : NEVER;
    struct signalfd_siginfo info;
    while (outside_step(interruptions) && read(interruptions, &info, sizeof info) < 0) {
        uint64_t now_ns = clock_now();
        if (now_ns >= progress_ns) {
            progress_ns = now_ns + PROGRESS_INTERVAL_NS;
            progress_say("recording for %" PRIu64 " s, %" PRIu64 " samples; Ctrl-C ends it",
                         (now_ns - began_ns) / NS_PER_SECOND, outside_log_totals().samples);
        }
    }
    progress_clear();
}

int record_pids(const struct invocation *invocation, struct outside_request *request)
{
    struct pid_list list = {0};
    int status = STATUS_DONE;
    for (size_t i = 0; i < invocation->operand_count && status == STATUS_DONE; i++) {
        status = parse_pids(invocation->command, invocation->operands[i], &list);
    }
    if (status == STATUS_DONE && list.count == 0) {
        status = usage_error(invocation->command, "--pid was given no pid");
    }
    if (status != STATUS_DONE) {
        return status;
    }
    int interruptions = catch_interruptions();
    if (interruptions < 0) {
        return fail_with("cannot listen for Ctrl-C: %s", strerror(errno));
    }
    if (perf_events_check() != 0) {
        return fail_with("%s. Without them, start the program under `prof record`", failure_text());
    }
    status = status_of(outside_open(&request->options));
    status = status ? status : status_of(outside_attach(list.pids, list.count, false));
    status = status ? status : start_log(request);
    if (status != STATUS_DONE) {
        outside_close();
        return status;
    }
    record_until_interrupted(request, interruptions);
    status = finish_log(request);
    if (status == STATUS_DONE && is_chatty(request) && !is_to_standard_output(request)) {
        struct outside_totals totals = outside_log_totals();
        say("%" PRIu64 " samples are in %s (%s); `prof report %s` will show them", totals.samples,
            request->log_path, size_text(totals.bytes).text, request->log_path);
    }
    return status;
}

static int record_minded(struct outside_request *request, const struct minder *minder)
{
    int status = status_of(outside_attach(&minder->command, 1, true));
    status = status ? status : start_log(request);
    if (status != STATUS_DONE) {
        outside_close();
        minder_finish(minder);
        return status;
    }
    if (is_chatty(request) && !is_to_standard_output(request)) {
        say("recording into %s; `prof report %s` will show it", request->log_path,
            request->log_path);
    }
    minder_release(minder, request->destination.fd);
    bool goes_on = true;
    while (goes_on && minder_has_command(minder)) {
        goes_on = outside_step(minder->line);
    }
    /* If the minder was killed, the command may be yet to die. */
    while (goes_on && kill(minder->command, 0) == 0) {
        goes_on = outside_step(-1);
    }
    finish_log(request);
    if (request->destination.fd >= 0) {
        close(request->destination.fd); /* its reader need not wait for the command */
    }
    exit(minder_finish(minder));
}

int record_child(struct outside_request *request, char **arguments, const char *why)
{
    struct stand_in stand_in;
    int result = stand_in_fork_recorder(&stand_in);
    if (result != 0) {
        return result;
    }
    if (outside_open(&request->options) != 0) {
        stand_in_decline(&stand_in, failure_text());
    }
    stand_in_accept(&stand_in);
    if (why && !request->is_quiet) {
        say("%s, so it is sampled from outside", why);
    }
    struct minder minder;
    int status = minder_create(&minder, &stand_in, arguments, is_to_standard_output(request));
    return status ? status : record_minded(request, &minder);
}
