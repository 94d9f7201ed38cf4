#include "command/input.h"

#include "base/clock.h"
#include "base/units.h"
#include "command/message.h"
#include "command/names.h"
#include "text/match.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WARNINGS = 20, PROGRESS_DELAY_MS = 500, PROGRESS_PERIOD_MS = 100 };

static void print_warning(void *reader, const char *message)
{
    uint64_t count = prof_reader_summarize(reader)->warnings;
    if (count <= MAX_WARNINGS) {
        warn_user("%s", message);
    } else if (count == MAX_WARNINGS + 1) {
        warn_user("further warnings are not shown");
    }
}

static void print_progress(void *argument, uint64_t done_bytes, uint64_t total_bytes)
{
    uint64_t *due_ns = argument;
    if (done_bytes == total_bytes) {
        progress_clear();
    } else if (clock_now() >= *due_ns) {
        progress_show(done_bytes, total_bytes);
        *due_ns = clock_now() + ns_of_ms(PROGRESS_PERIOD_MS);
    }
}

static int configure(const struct invocation *invocation, prof_reader *reader)
{
    prof_reader_on_warning(reader, print_warning, reader);
    for (size_t i = 0; i < invocation->filter_count; i++) {
        const struct filter_argument *filter = &invocation->filters[i];
        int error = prof_reader_filter(reader, filter->kind, filter->value);
        if (error == -EINVAL) {
            return usage_error(invocation->command, "%s", prof_reader_last_error());
        }
        if (error < 0) {
            return fail_reading();
        }
    }
    for (size_t i = 0; i < invocation->debug_dir_count; i++) {
        if (prof_reader_add_debug_dir(reader, invocation->debug_dirs[i]) < 0) {
            return fail_reading();
        }
    }
    for (size_t i = 0; i < invocation->perf_map_count; i++) {
        if (prof_reader_add_perf_map(reader, invocation->perf_maps[i]) < 0) {
            return fail_reading();
        }
    }
    return STATUS_DONE;
}

int input_new(const struct invocation *invocation, unsigned flags, prof_reader **reader)
{
    flags |= invocation->read_flags | (invocation->debug_dir_count ? PROF_READ_LINES : 0);
    flags |= invocation->command->folds_interpreter ? PROF_READ_FOLD_INTERPRETER : 0U;
    flags &= invocation->shows_interpreter ? ~(unsigned)PROF_READ_FOLD_INTERPRETER : ~0U;
    if (prof_reader_new(flags, reader) < 0) {
        return fail_reading();
    }
    return configure(invocation, *reader);
}

static void close_reader(void *reader)
{
    prof_reader_close(reader);
}

int input_new_in_pool(const struct invocation *invocation, unsigned flags, prof_reader **reader)
{
    int status = input_new(invocation, flags, reader);
    pool_defer(close_reader, *reader);
    return status;
}

int input_add(prof_reader *reader, const char *log)
{
    bool is_standard_input = strcmp(log, "-") == 0;
    if (is_standard_input && isatty(STDIN_FILENO)) {
        return fail_with("standard input is a terminal, not a log");
    }
    int error = is_standard_input ? prof_reader_add_fd(reader, STDIN_FILENO, "standard input")
                                  : prof_reader_add_path(reader, log);
    return error < 0 ? fail_reading() : STATUS_DONE;
}

const char *const *input_logs(const struct invocation *invocation)
{
    static const char *const default_logs[] = {"prof.log", NULL};
    return invocation->operand_count ? (const char *const *)invocation->operands : default_logs;
}

static bool terminal_can_show_progress(void)
{
    const char *type = getenv("TERM");
    return isatty(STDERR_FILENO) && type && strcmp(type, "dumb") != 0;
}

int input_open(const struct invocation *invocation, unsigned flags, prof_reader **reader)
{
    static _Thread_local uint64_t progress_due_ns;
    const char *const *logs = input_logs(invocation);
    if (invocation->operand_count == 0 && access(logs[0], F_OK) != 0) {
        return usage_error(invocation->command, "name a log; there is no %s here", logs[0]);
    }
    flags |= invocation->command->keeps_logged_names ? 0U : PROF_READ_NAMES;
    int status = input_new_in_pool(invocation, flags, reader);
    for (size_t i = 0; status == STATUS_DONE && logs[i]; i++) {
        status = input_add(*reader, logs[i]);
    }
    if (status == STATUS_DONE && terminal_can_show_progress()) {
        progress_due_ns = clock_now() + ns_of_ms(PROGRESS_DELAY_MS);
        prof_reader_on_progress(*reader, print_progress, &progress_due_ns);
    }
    return status;
}

int input_load(const struct invocation *invocation, prof_reader *reader, const char *group_by,
               prof_profile **profile)
{
    int error = source_load(reader, group_by, profile);
    progress_clear();
    names_tell_apart(reader);
    if (error == -EINVAL && group_by) {
        return usage_error(invocation->command, "%s", prof_reader_last_error());
    }
    return error < 0 ? fail_reading() : STATUS_DONE;
}

int input_check_source_directory(const char *path)
{
    if (path && access(path, X_OK) != 0) {
        return fail_with("cannot look for source files in %s: %s", path, strerror(errno));
    }
    return STATUS_DONE;
}

int input_require_spans(const prof_reader *reader)
{
    const struct prof_recording_info *recording;
    for (size_t i = 0; (recording = prof_reader_recording(reader, i)); i++) {
        if (recording->has_spans) {
            return STATUS_DONE;
        }
    }
    return fail_with("no recording that was read has timed its regions; make one with "
                     "'prof record --spans' or PROF_SPANS");
}

bool input_slower_than(const struct invocation *invocation, uint64_t *ns)
{
    *ns = UINT64_MAX;
    for (size_t i = 0; i < invocation->filter_count; i++) {
        uint64_t each_ns;
        if (invocation->filters[i].kind == PROF_FILTER_SLOWER_THAN &&
            !parse_duration(invocation->filters[i].value, &each_ns) && each_ns < *ns) {
            *ns = each_ns;
        }
    }
    return *ns != UINT64_MAX;
}

bool input_names_region(const struct invocation *invocation, const char *name)
{
    for (size_t i = 0; i < invocation->filter_count; i++) {
        const struct filter_argument *filter = &invocation->filters[i];
        if (filter->kind == PROF_FILTER_REGION && name_matches(filter->value, name)) {
            return true;
        }
    }
    return !command_filter(invocation, PROF_FILTER_REGION);
}
