/* prof info: what is in a log. */
#include "cli/summary.h"
#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "command/output.h"
#include "text/inert.h"
#include "text/quantity.h"

#include <inttypes.h>

static bool as_json;
static const char *output_path;

static uint64_t length_ns(const struct prof_recording_info *recording)
{
    return (uint64_t)(recording->end_ns - recording->start_ns);
}

static void print_recording(FILE *out, const struct prof_recording_info *recording)
{
    fprintf(out,
            "%5" PRIu32 " %8" PRIu32 "  %-23s %9s %9s %8" PRIu64 " %5" PRIu32 "  %-4s  %-10s  ",
            recording->number, recording->pid,
            recording->has_header ? clock_text(recording->start_ns).text : "unknown",
            duration_text(length_ns(recording)).text, duration_text(recording->totals->cpu_ns).text,
            recording->totals->samples, recording->hz, recording->is_wall ? "wall" : "cpu",
            prof_event_code_text(PROF_EVENT_END, recording->end_reason));
    if (recording->name[0]) {
        inert_print(out, recording->name);
        fputs(": ", out);
    }
    inert_print(out, recording->title[0] ? recording->title : recording->command);
    fputs(recording->is_outside ? " (from outside)" : "", out);
    fputs(recording->has_heap ? " (with the heap)" : "", out);
    fputs(recording->is_chosen_threads ? " (chosen threads)\n" : "\n", out);
}

static void print_info(FILE *out, const prof_reader *reader, const prof_profile *profile,
                       enum metric metric)
{
    const struct prof_totals *totals = prof_profile_totals(profile);
    summary_print(out, reader, profile, metric);
    if (totals->wait_ns && metric != METRIC_WALL) {
        summary_print_label(out, "Waiting");
        fprintf(out, "%s over all threads; --wall shows it\n", duration_text(totals->wait_ns).text);
    }
    summary_print_label(out, "Size");
    fprintf(out, "%s\n", size_text(prof_reader_summarize(reader)->bytes).text);
    bool has_heading = false;
    const struct prof_recording_info *recording;
    for (size_t i = 0; (recording = prof_reader_recording(reader, i)) && !ferror(out); i++) {
        if (recording->has_header && recording->max_depth == 0) {
            continue; /* its note is all there is to it */
        }
        if (!has_heading) {
            fprintf(out, "\n%5s %8s  %-23s %9s %9s %8s %5s  %-4s  %-10s  %s\n", "#", "pid", "start",
                    "length", "sampled", "samples", "Hz", "kind", "end", "name and command");
            has_heading = true;
        }
        print_recording(out, recording);
    }
}

static void write_recording(struct json *json, const struct prof_recording_info *recording,
                            enum metric metric)
{
    json_open(json, NULL, '{');
    json_number(json, "number", recording->number);
    json_text(json, "name", recording->name);
    json_text(json, "command", recording->command);
    json_text(json, "title", recording->title);
    json_number(json, "pid", recording->pid);
    json_number(json, "parent_pid", recording->parent_pid);
    json_boolean(json, "has_header", recording->has_header);
    json_signed(json, "start_ns", recording->start_ns);
    json_number(json, "length_ns", length_ns(recording));
    json_text(json, "end", prof_event_code_text(PROF_EVENT_END, recording->end_reason));
    json_number(json, "hz", recording->hz);
    json_number(json, "max_depth", recording->max_depth);
    json_boolean(json, "wall", recording->is_wall);
    json_boolean(json, "chosen_threads", recording->is_chosen_threads);
    json_boolean(json, "outside", recording->is_outside);
    json_boolean(json, "heap", recording->has_heap);
    totals_write_json(json, recording->totals, metric);
    json_close(json, '}');
}

static void write_info(FILE *out, const prof_reader *reader, const prof_profile *profile,
                       enum metric metric)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    summary_write_json(&json, reader, profile, metric);
    json_open(&json, "recording_list", '[');
    const struct prof_recording_info *recording;
    for (size_t i = 0; (recording = prof_reader_recording(reader, i)) && !ferror(out); i++) {
        write_recording(&json, recording, metric);
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

static int show_info(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    prof_profile *profile;
    int status = input_load(invocation, reader, NULL, &profile);
    if (status == STATUS_DONE && as_json) {
        write_info(out, reader, profile, invocation->metric);
    } else if (status == STATUS_DONE) {
        print_info(out, reader, profile, invocation->metric);
    }
    return status;
}

static int run_info(const struct invocation *invocation)
{
    return view_run(invocation, PROF_READ_WAITS, output_path, false, show_info);
}

const struct command info_command = {
    .name = "info",
    .summary = "list a log's recordings and totals",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .example = "prof info prof.log\nprof info --json prof.log | jq .cpu_ns",
    .options =
        (const struct command_option[]){
            {"json", 0, NULL, "write JSON", NULL, &as_json},
            OUTPUT_OPTION(output_path),
            {0},
        },
    .reads_logs = true,
    .run = run_info,
};
