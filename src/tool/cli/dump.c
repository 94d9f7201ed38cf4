/* prof dump: every event of a log, as text. */
#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "command/output.h"
#include "text/inert.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <string.h>

static const char *output_path;

static void print_quoted(FILE *out, const char *key, const char *text)
{
    fprintf(out, " %s=\"", key);
    inert_print_reserving(out, text, "\"");
    fputc('"', out);
}

static void print_header(FILE *out, const struct prof_recording_info *recording)
{
    print_quoted(out, "name", recording->name);
    print_quoted(out, "command", recording->command);
    print_quoted(out, "start", recording->has_header ? clock_text(recording->start_ns).text : "");
    fprintf(out, " pid=%" PRIu32 " parent=%" PRIu32 " hz=%" PRIu32 " depth=%" PRIu32 "%s%s",
            recording->pid, recording->parent_pid, recording->hz, recording->max_depth,
            recording->is_wall ? " wall" : "",
            recording->is_chosen_threads ? " chosen-threads" : "");
    fputs(recording->is_outside ? " outside" : "", out);
    fputs(recording->has_heap ? " heap" : "", out);
    fputs(recording->has_spans ? " spans" : "", out);
}

static void print_origin(FILE *out, const struct prof_event *event)
{
    if (event->thread->tid) {
        fprintf(out, " tid=%" PRIu32, event->thread->tid);
        print_quoted(out, "thread", event->thread->name);
    }
    for (uint32_t i = 0; i < event->tags->region_count; i++) {
        print_quoted(out, "region", event->tags->regions[i]);
        if (event->span_ids) {
            fprintf(out, " span=%" PRIx64, event->span_ids[i]);
        }
    }
    for (uint32_t i = 0; i < event->tags->label_count; i++) {
        fputs(" label=\"", out);
        inert_print_reserving(out, event->tags->labels[i].key, "\"=");
        fputc('=', out);
        inert_print_reserving(out, event->tags->labels[i].value, "\"");
        fputc('"', out);
    }
}

static void print_span(FILE *out, const struct prof_span *span)
{
    fprintf(out, " id=%" PRIx64 " length_ns=%" PRIu64 " paused_ns=%" PRIu64 "%s%s%s", span->id,
            span->length_ns, span->paused_ns, span->was_sampled ? " sampled" : "",
            span->began_earlier ? " began-earlier" : "", span->is_unfinished ? " unfinished" : "");
}

static void print_counts(FILE *out, const struct prof_span_counts *counts)
{
    fprintf(out,
            " period_ns=%" PRIu64 " count=%" PRIu64 " total_ns=%" PRIu64 " max_ns=%" PRIu64
            " threshold_ns=%" PRIu64 " dropped=%" PRIu64 " longest_dropped_ns=%" PRIu64
            " uncounted=%" PRIu64,
            counts->period_ns, counts->count, counts->total_ns, counts->max_ns,
            counts->threshold_ns, counts->dropped, counts->longest_dropped_ns, counts->uncounted);
    for (uint32_t i = 0; i < counts->bucket_count; i++) {
        fprintf(out, "%s%" PRIu64 ":%" PRIu64, i ? "," : " buckets=", counts->bucket_lengths_ns[i],
                counts->bucket_counts[i]);
    }
}

static void print_details(FILE *out, const struct prof_event *event)
{
    const char *meaning = prof_event_code_text(event->type, event->code);
    switch (event->type) {
    case PROF_EVENT_BEGIN:
        print_header(out, event->recording);
        break;
    case PROF_EVENT_SAMPLE:
    case PROF_EVENT_OVERHEAD:
        fprintf(out, " cpu_ns=%" PRIu64, event->cpu_ns);
        fputs(event->mode == PROF_MODE_KERNEL ? " kernel" : "", out);
        break;
    case PROF_EVENT_WAIT:
        fprintf(out, " wait_ns=%" PRIu64 " age_ns=%" PRIu64, event->wait_ns, event->age_ns);
        print_quoted(out, "state", meaning);
        fputs(event->is_on_disk ? " disk" : "", out);
        if (event->code == PROF_WAIT_ON_MUTEX) {
            fprintf(out, " lock=0x%" PRIx64 " holder=%" PRIu32, event->lock_address,
                    event->holder_tid);
        }
        break;
    case PROF_EVENT_LOSS:
        fprintf(out, " cpu_ns=%" PRIu64 " wait_ns=%" PRIu64 " samples=%" PRIu64, event->cpu_ns,
                event->wait_ns, event->samples);
        print_quoted(out, "reason", meaning);
        break;
    case PROF_EVENT_NOTE:
        print_quoted(out, "meaning", meaning);
        fprintf(out, " value=%" PRIu64, event->value);
        print_quoted(out, "text", event->text);
        break;
    case PROF_EVENT_END:
        print_quoted(out, "reason", meaning);
        if (event->recording->title[0]) {
            print_quoted(out, "title", event->recording->title);
        }
        break;
    case PROF_EVENT_ALLOCATION:
    case PROF_EVENT_LIVE:
        fprintf(out, " block=%" PRIu64 " size=%" PRIu64 " bytes=%" PRIu64 " age_ns=%" PRIu64,
                event->number, event->size, event->bytes, event->age_ns);
        if (event->code) {
            print_quoted(out, "lost", prof_event_code_text(PROF_EVENT_ALLOCATION, event->code));
        }
        break;
    case PROF_EVENT_FREE:
    case PROF_EVENT_CENSUS:
        fprintf(out, " block=%" PRIu64, event->number);
        break;
    case PROF_EVENT_MEMORY:
        fprintf(out, " resident=%" PRIu64 " anonymous=%" PRIu64 " live=%" PRIu64,
                event->resident_bytes, event->anonymous_bytes, event->bytes);
        break;
    case PROF_EVENT_SPAN:
        print_span(out, event->span);
        break;
    case PROF_EVENT_SPAN_COUNTS:
        print_counts(out, event->counts);
        break;
    case PROF_EVENT_THREAD_END:
        break;
    }
}

static void print_frame(FILE *out, const struct prof_frame *frame)
{
    const struct prof_function *function = frame->function;
    fputs("    ", out);
    inert_print(out, function->name);
    size_t size = strlen(function->symbol);
    if (strncmp(frame->symbol, function->symbol, size) == 0 && frame->symbol[size] == '.') {
        inert_print(out, frame->symbol + size); /* such as .cold */
    }
    if (function->module) {
        fputs("  ", out);
        inert_print(out, function->module->name);
        fprintf(out, "+0x%" PRIx64, frame->address);
    } else if (frame->address) {
        fprintf(out, "  0x%" PRIx64, frame->address);
    }
    if (frame->file[0]) {
        fputs("  ", out);
        inert_print(out, frame->file);
        fprintf(out, ":%" PRIu32, frame->line);
    }
    fputs(frame->is_inlined ? "  (inlined)\n" : "\n", out);
}

static void print_event(FILE *out, const struct prof_event *event)
{
    static const char *const type_names[] = {
        [PROF_EVENT_BEGIN] = "begin",
        [PROF_EVENT_SAMPLE] = "sample",
        [PROF_EVENT_WAIT] = "wait",
        [PROF_EVENT_LOSS] = "loss",
        [PROF_EVENT_OVERHEAD] = "overhead",
        [PROF_EVENT_THREAD_END] = "thread-end",
        [PROF_EVENT_NOTE] = "note",
        [PROF_EVENT_END] = "end",
        [PROF_EVENT_ALLOCATION] = "allocation",
        [PROF_EVENT_LIVE] = "live",
        [PROF_EVENT_MEMORY] = "memory",
        [PROF_EVENT_FREE] = "free",
        [PROF_EVENT_CENSUS] = "census",
        [PROF_EVENT_SPAN] = "span",
        [PROF_EVENT_SPAN_COUNTS] = "span-counts",
    };
    const struct prof_recording_info *recording = event->recording;
    fprintf(out, "%s recording=%" PRIu32 " time=%.6f", type_names[event->type], recording->number,
            (double)(event->time_ns - recording->start_ns) / 1e9);
    print_details(out, event);
    print_origin(out, event);
    fputc('\n', out);
    bool has_frames = event->type == PROF_EVENT_SAMPLE || event->type == PROF_EVENT_WAIT ||
                      (event->size && !event->code);
    for (const struct prof_stack *stack = event->stack; stack && has_frames;
         stack = stack->caller) {
        print_frame(out, stack->frame);
    }
}

static int print_events(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    (void)invocation;
    prof_reader_on_progress(reader, NULL, NULL);
    const struct prof_event *event;
    int result = PROF_NEXT_END;
    while (!ferror(out) && (result = reader_await_next(reader, &event)) == PROF_NEXT_EVENT) {
        print_event(out, event);
    }
    return result < 0 ? fail_reading() : STATUS_DONE;
}

static int run_dump(const struct invocation *invocation)
{
    return view_run(invocation,
                    PROF_READ_HEAP | PROF_READ_SPANS | PROF_READ_WAITS | PROF_READ_DUPLICATES,
                    output_path, false, print_events);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "print every event of a log",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .details = "Times are seconds since the start of the event's recording. Stacks are innermost\n"
               "first. A sample that several recordings hold is shown in each.",
    .example = "prof dump --thread worker prof.log | less",
    .options = (const struct command_option[]){OUTPUT_OPTION(output_path), {0}},
    .reads_logs = true,
    .keeps_logged_names = true,
    .run = run_dump,
};
