/* prof merge: joins logs, or writes part of one. */
#include "cli/rewriter.h"
#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "command/output.h"

#include <errno.h>
#include <string.h>

static const char *output_path;

static int write_log(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    (void)invocation;
    struct rewriter *rewriter = rewriter_new(out);
    if (!rewriter) {
        return fail_with("cannot start a log: %s", strerror(errno));
    }
    const struct prof_event *event;
    int result = PROF_NEXT_END;
    while (!ferror(out) && (result = reader_await_next(reader, &event)) == PROF_NEXT_EVENT) {
        rewriter_add(rewriter, event);
    }
    rewriter_finish(rewriter);
    if (result < 0) {
        return fail_reading();
    }
    if (prof_reader_summarize(reader)->recordings == 0) {
        return fail_with("there is no recording to write");
    }
    return STATUS_DONE;
}

static int run_merge(const struct invocation *invocation)
{
    if (invocation->read_flags & (PROF_READ_INLINES | PROF_READ_SCRIPT_ONLY)) {
        return usage_error(invocation->command, "a log holds stacks as they were sampled; give "
                                                "--inlines and --script-only when you view it");
    }
    if (metric_is_of_heap(invocation->metric)) {
        return usage_error(invocation->command,
                           "a log holds every metric; choose one when you view it");
    }
    return view_run(invocation,
                    PROF_READ_HEAP | PROF_READ_SPANS | PROF_READ_WAITS | PROF_READ_DUPLICATES,
                    output_path, true, write_log);
}

const struct command merge_command = {
    .name = "merge",
    .summary = "join logs into one, or write part of one",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .details = "The new log holds only the events that pass the filters, and the names they use.",
    .example = "prof merge -o all.log monday.log tuesday.log.gz\n"
               "prof merge -o incident.log --from 14:30 --to 14:35 /var/log/prof",
    .options = (const struct command_option[]){OUTPUT_OPTION(output_path), {0}},
    .reads_logs = true,
    .keeps_logged_names = true,
    .run = run_merge,
};
