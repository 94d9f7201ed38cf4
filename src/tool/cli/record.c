/* prof record: becomes the command, with the library preloaded. Having no process in between is
 * what passes on its streams, signals and exit status exactly. Where that cannot be done, it
 * samples from outside. */
#include "api/options.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/signal_names.h"
#include "base/units.h"
#include "cli/record_directory.h"
#include "cli/record_log.h"
#include "cli/record_outside.h"
#include "cli/record_program.h"
#include "cli/record_socket.h"
#include "cli/record_view.h"
#include "command/message.h"
#include "preload/environment.h"
#include "preload/task_room.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *log_path;
static const char *directory;
static const char *continuous[SETTING_COUNT];
static const char *hz;
static const char *max_depth;
static const char *heap_interval;
static const char *name;
static const char *signal_name;
static const char *socket_path;
static const char *span_threshold;
static bool has_no_log;
static bool is_wall;
static bool has_no_python;
static bool has_heap;
static bool has_spans;
static bool is_quiet;
static bool wants_view;
static bool is_outside;
static bool has_kernel_frames;

struct setting {
    const char *option;
    const char *variable;
    const char **text;
    const char *(*parse)(const char *text, uint64_t *value); /* NULL: any text */
    uint64_t highest;
    const char *range;
};

static const char *parse_microseconds(const char *text, uint64_t *us)
{
    const char *problem = parse_duration(text, us);
    *us /= NS_PER_US;
    return problem;
}

static const struct setting settings[] = {
    {"--span-threshold", ENV_SPAN_THRESHOLD, &span_threshold, parse_microseconds, UINT64_MAX,
     "it must be at least 1us"},
    {"--hz", ENV_HZ, &hz, parse_rate, 10000, "it must be from 1 to 10000"},
    {"--max-depth", ENV_MAX_DEPTH, &max_depth, parse_count, 4096, "it must be from 1 to 4096"},
    {"--heap-interval", ENV_HEAP_INTERVAL, &heap_interval, parse_size, PROF_MAX_HEAP_INTERVAL,
     "it must be from 1 byte to 1G"},
    {"--name", ENV_NAME, &name, NULL, 0, NULL},
    {"--signal", ENV_SIGNAL, &signal_name, parse_sampling_signal, UINT64_MAX, NULL},
};

static int check_setting(const struct command *command, const struct setting *setting)
{
    const char *text = *setting->text;
    uint64_t value = 1;
    const char *problem = text && setting->parse ? setting->parse(text, &value) : NULL;
    if (!problem && setting->parse && (value == 0 || value > setting->highest)) {
        problem = setting->range;
    }
    if (problem) {
        return usage_error(command, "%s '%s' cannot be used: %s", setting->option, text, problem);
    }
    return STATUS_DONE;
}

static int check_settings(const struct command *command, struct continuous *limits)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < sizeof settings / sizeof *settings && status == STATUS_DONE; i++) {
        status = check_setting(command, &settings[i]);
    }
    return status ? status : parse_continuous(command, continuous, directory, limits);
}

static int pass_on(const struct setting *setting)
{
    const char *text = *setting->text;
    if (!text) {
        /* It may be left from a `prof record` around this one; but users set PROF_SIGNAL. */
        if (setting->text != &signal_name) {
            unsetenv(setting->variable);
        }
        return STATUS_DONE;
    }
    return setenv(setting->variable, text, 1) == 0 ? STATUS_DONE : fail_no_memory();
}

static int pass_on_settings(void)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < sizeof settings / sizeof *settings && status == STATUS_DONE; i++) {
        status = pass_on(&settings[i]);
    }
    has_heap |= heap_interval != NULL;
    if (status == STATUS_DONE && (has_heap ? setenv(ENV_HEAP, "1", 1) : unsetenv(ENV_HEAP)) != 0) {
        return fail_no_memory();
    }
    unsetenv(ENV_OUTPUT);
    unsetenv(ENV_OUTPUT_FD);
    if (has_no_python ? setenv(ENV_PYTHON, "0", 1) : unsetenv(ENV_PYTHON)) {
        return fail_no_memory();
    }
    if (status == STATUS_DONE &&
        (setenv(ENV_WALL, is_wall ? "1" : "0", 1) != 0 ||
         setenv(ENV_SPANS, has_spans || span_threshold ? "1" : "0", 1) != 0)) {
        return fail_no_memory();
    }
    return status;
}

static void introduce_process(void)
{
    char text[64];
    snprintf(text, sizeof text, "%d", getpid());
    setenv(ENV_FIRST_PID, text, 1);
    snprintf(text, sizeof text, CPU_BEFORE_FORMAT, getpid(), clock_read(CLOCK_PROCESS_CPUTIME_ID));
    setenv(ENV_CPU_BEFORE, text, 1);
    struct stat stream = {0};
    fstat(STDERR_FILENO, &stream);
    snprintf(text, sizeof text, OUTPUT_ID_FORMAT, (uintmax_t)stream.st_dev,
             (uintmax_t)stream.st_ino);
    setenv(ENV_STDERR_ID, text, 1);
    setenv(ENV_LARGE_GROUPS, task_room_groups_are_large() ? "1" : "", 1);
}

/* Returns only on failure. */
static int become_command(char **arguments, struct judgement judgement, const char *hindrance)
{
    int status = pass_on_settings();
    status = status ? status : pass_on_continuous(continuous);
    if (status == STATUS_DONE && judgement_allows_preloading(judgement)) {
        status = arrange_preloading(has_heap);
    }
    status = status ? status : prepare_socket(socket_path);
    if (status == STATUS_DONE && !has_no_log) {
        status = directory ? prepare_directory(directory) : prepare_log(log_path);
    }
    if (status != STATUS_DONE) {
        return status;
    }
    introduce_process();
    bool is_left_out = judgement.obstacle > OBSTACLE_CANNOT_RUN;
    if (is_left_out) {
        report_left_out(arguments[0], judgement, hindrance);
    }
    bool is_chatty = !is_quiet && !is_left_out && isatty(STDERR_FILENO);
    if (is_chatty && socket_path) {
        announce_socket(socket_path);
    }
    if (is_chatty && !has_no_log && strcmp(log_path, "-") != 0) {
        say("recording into %s; `prof report %s` will show it", log_path, log_path);
    }
    execvp(arguments[0], arguments);
    return fail_with("cannot run %s: %s", arguments[0], strerror(errno));
}

/* The first option that was given and needs the library in the process; or NULL. */
static const char *option_needing_library(void)
{
    const struct {
        bool is_given;
        const char *name;
    } needs[] = {
        {is_wall, "--wall"},
        {has_heap || heap_interval, "--heap"},
        {has_spans || span_threshold, "--spans"},
        {socket_path, "--listen"},
        {signal_name, "--signal"},
        {continuous[SETTING_SIZE_LIMIT], "--size-limit"},
        {continuous[SETTING_ROTATE_SIGNAL], "--rotate-signal"},
        {continuous[SETTING_CONSUMER_TIMEOUT], "--consumer-timeout"},
    };
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++) {
        if (needs[i].is_given) {
            return needs[i].name;
        }
    }
    return NULL;
}

/* The settings have been checked. */
static struct outside_request request_outside(const struct continuous *limits)
{
    uint64_t rate = DEFAULT_HZ;
    uint64_t depth = DEFAULT_DEPTH;
    if (hz) {
        parse_rate(hz, &rate);
    }
    if (max_depth) {
        parse_count(max_depth, &depth);
    }
    return (struct outside_request){
        .options = {(uint32_t)rate, (uint32_t)depth, name, has_kernel_frames,
                    ns_of_ms(limits->duration_ms)},
        .destination = {.directory = directory, .directory_options = limits->directory},
        .log_path = log_path,
        .is_quiet = is_quiet,
    };
}

/* A command that cannot take the library goes the outside way if it can, and else runs untouched.
 */
static int record_somehow(struct outside_request *request, char **arguments,
                          struct judgement judgement)
{
    if (judgement.obstacle <= OBSTACLE_CANNOT_RUN || judgement.obstacle == OBSTACLE_OTHER_CPU ||
        judgement.obstacle == OBSTACLE_PRIVILEGED) {
        return become_command(arguments, judgement, NULL);
    }
    if (option_needing_library()) {
        failure(EINVAL, "%s needs the library in the program", option_needing_library());
    } else {
        char why[PATH_MAX];
        snprintf(why, sizeof why, "%s%s %s", judgement.is_script ? "the interpreter of " : "",
                 arguments[0], obstacle_text(judgement.obstacle));
        int result = record_child(request, arguments, why);
        if (result >= 0) {
            return result;
        }
    }
    char hindrance[FAILURE_TEXT_SIZE];
    snprintf(hindrance, sizeof hindrance, "%s", failure_text());
    return become_command(arguments, judgement, hindrance);
}

static bool has_pids(const struct invocation *invocation)
{
    return invocation->operand_count > 0 && invocation->operand_groups[0];
}

static int record(const struct invocation *invocation)
{
    struct continuous limits;
    int status = check_settings(invocation->command, &limits);
    if (status != STATUS_DONE) {
        return status;
    }
    struct outside_request request = request_outside(&limits);
    if (has_pids(invocation)) {
        return record_pids(invocation, &request);
    }
    char **arguments = invocation->operands;
    struct judgement judgement = {0};
    status = check_program(arguments[0], &judgement);
    if (status != STATUS_DONE) {
        return status;
    }
    if (is_outside || has_kernel_frames) {
        status = record_child(&request, arguments, NULL);
        return status < 0 ? fail_with("%s", failure_text()) : status;
    }
    return record_somehow(&request, arguments, judgement);
}

static int check_usage(const struct invocation *invocation)
{
    if (invocation->operand_count == 0) {
        return usage_error(invocation->command, "there is no command to record");
    }
    if (has_no_log && !socket_path) {
        return usage_error(invocation->command, "with --no-log, only --listen records anything");
    }
    if (directory && (log_path || has_no_log)) {
        return usage_error(invocation->command, "--dir cannot go with %s",
                           log_path ? "-o" : "--no-log");
    }
    if (wants_view && (has_no_log || (log_path && strcmp(log_path, "-") == 0))) {
        return usage_error(invocation->command, "--view needs a log that it can read afterwards");
    }
    if ((has_pids(invocation) || is_outside || has_kernel_frames) && option_needing_library()) {
        return usage_error(invocation->command,
                           "%s needs the library in the program. From outside there is only CPU "
                           "time: no waits, labels, regions, heap or Python frames",
                           option_needing_library());
    }
    return STATUS_DONE;
}

static int run_record(const struct invocation *invocation)
{
    int status = check_usage(invocation);
    if (!log_path) {
        log_path = directory ? directory : "prof.log";
    }
    /* Before the environment changes, or the browser would be recorded too. */
    if (status == STATUS_DONE && wants_view) {
        status = view_at_exit(log_path);
    }
    status = status ? status : record(invocation);
    if (status != STATUS_DONE) {
        view_at_exit_cancel();
    }
    return status;
}

static const struct command_option options[] = {
    {"output", 'o', "LOG", "write this log, not prof.log; the one before is kept as LOG.old",
     &log_path, NULL},
    {"pid", 'p', "PID", "record this running process and its children; several may be given", NULL,
     NULL},
    {"outside", 0, NULL, "sample with perf events, and put no library into the command", NULL,
     &is_outside},
    {"kernel", 0, NULL, "from outside, with the kernel's frames too; needs root", NULL,
     &has_kernel_frames},
    {"hz", 0, "N", "samples per second of CPU time, from 1 to 10000 (default 250)", &hz, NULL},
    {"wall", 0, NULL, "also record where threads wait", NULL, &is_wall},
    {"heap", 0, NULL, "also sample allocations; read them with --metric", NULL, &has_heap},
    {"heap-interval", 0, "SIZE", "mean bytes between those samples (default 512K)", &heap_interval,
     NULL},
    {"no-python", 0, NULL, "leave out Python's frames", NULL, &has_no_python},
    {"view", 0, NULL, "when the command ends, show the profile as prof view does", NULL,
     &wants_view},
    {"spans", 0, NULL, "also count and time every pass through a region", NULL, &has_spans},
    {"span-threshold", 0, "TIME", "the same, and keep passes this long singly (default 1ms)",
     &span_threshold, NULL},
    {"listen", 0, "SOCKET", "let prof top and prof stream connect; auto: by the pid", &socket_path,
     NULL},
    {"no-log", 0, NULL, "with --listen: write no log, and sample only while watched", NULL,
     &has_no_log},
    {"max-depth", 0, "N", "frames to keep of each stack, from 1 to 4096 (default 512)", &max_depth,
     NULL},
    {"name", 0, "NAME", "name the recordings", &name, NULL},
    {"signal", 0, "NAME",
     "sample with this signal, such as PROF, while the command has no use for it", &signal_name,
     NULL},
    {"duration", 0, "TIME", "end the recording after this long; the command goes on",
     &continuous[SETTING_DURATION], NULL},
    {"size-limit", 0, "SIZE", "end the recording before it writes more",
     &continuous[SETTING_SIZE_LIMIT], NULL},
    {"dir", 0, "DIR", "write segments into this directory instead of a log", &directory, NULL},
    {"rotate", 0, "TIME", "switch segments this often, or never (default 60s)",
     &continuous[SETTING_ROTATE], NULL},
    {"rotate-bytes", 0, "SIZE", "and at this size (default: an eighth of --max-bytes)",
     &continuous[SETTING_ROTATE_BYTES], NULL},
    {"rotate-signal", 0, "SIGNAL", "and on this signal, such as USR2",
     &continuous[SETTING_ROTATE_SIGNAL], NULL},
    {"max-bytes", 0, "SIZE", "delete the oldest segments to stay within this (default 100M)",
     &continuous[SETTING_MAX_BYTES], NULL},
    {"max-files", 0, "N", "and within this many segments", &continuous[SETTING_MAX_FILES], NULL},
    {"max-age", 0, "TIME", "delete segments that are older", &continuous[SETTING_MAX_AGE], NULL},
    {"consumer-timeout", 0, "TIME", "expect a request for a switch this often",
     &continuous[SETTING_CONSUMER_TIMEOUT], NULL},
    {"on-timeout", 0, "POLICY", "if none comes: keep-newest (default), or pause",
     &continuous[SETTING_ON_TIMEOUT], NULL},
    {"quiet", 'q', NULL, "say nothing unless it fails", NULL, &is_quiet},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "record where a command or a running process spends its time",
    .usage = "[OPTIONS] [--] COMMAND... | --pid PID",
    .details =
        "Its children are recorded too. A running process, and a command that cannot take the\n"
        "library, are sampled from outside, which gives CPU time alone. A program that cannot be\n"
        "sampled at all still runs, and the log says why.\n"
        "With -o - the log goes to standard output, and the command's output to standard error.\n"
        "With --dir it can run for ever in bounded space; `prof rotate DIR` requests a switch.",
    .example = "prof record --hz 1000 -- python3 job.py\nprof report prof.log\n"
               "prof record --pid 4242 --duration 10s\n"
               "prof record --dir profiles --rotate 60s --max-bytes 100M -- ./service",
    .options = options,
    .runs_program = true,
    .run = run_record,
};
