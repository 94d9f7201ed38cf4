#include "cli/summary.h"

#include "export/source.h"
#include "text/inert.h"
#include "text/quantity.h"

#include <inttypes.h>

enum { LABEL_WIDTH = 14, MAX_NOTES_SHOWN = 10 };

void summary_print_label(FILE *out, const char *label)
{
    fprintf(out, "%-*s", LABEL_WIDTH, label);
}

static uint64_t all_cpu_ns(const struct prof_totals *totals)
{
    return totals->cpu_ns + totals->lost_ns + totals->unsampled_ns;
}

/* Samples for each second of the CPU time that they stand for. */
static uint64_t achieved_hz(const struct prof_totals *totals)
{
    return totals->cpu_ns ? (uint64_t)((double)totals->samples * 1e9 / (double)totals->cpu_ns + 0.5)
                          : 0;
}

static void print_losses(FILE *out, const struct prof_totals *totals, const char *label,
                         uint32_t first_reason, uint32_t end_reason)
{
    for (uint32_t reason = first_reason; reason < end_reason; reason++) {
        uint64_t ns = totals->loss_ns[reason];
        if (ns) {
            summary_print_label(out, label);
            fprintf(out, "%s (%s): %s\n", duration_text(ns).text,
                    share_text(ns, totals->weight_ns).text,
                    prof_event_code_text(PROF_EVENT_LOSS, reason));
        }
    }
}

/* The two kinds are counted apart, so that many programs cannot crowd out the other notes. */
static void print_notes(FILE *out, const prof_profile *profile, bool are_about_programs)
{
    size_t count = 0;
    const struct prof_event *note;
    for (size_t i = 0; (note = prof_profile_note(profile, i)); i++) {
        if ((note->code == PROF_NOTE_LEFT_OUT) == are_about_programs && count++ < MAX_NOTES_SHOWN) {
            summary_print_label(out, "Note");
            inert_print(out, note_sentence(note).text);
            fputc('\n', out);
        }
    }
    if (count > MAX_NOTES_SHOWN) {
        summary_print_label(out, "Note");
        fprintf(out, "%zu more%s; 'prof info --json' lists them\n", count - MAX_NOTES_SHOWN,
                are_about_programs ? " left out" : "");
    }
}

static void print_line(FILE *out, const char *label, const char *text)
{
    if (text[0]) {
        summary_print_label(out, label);
        fprintf(out, "%s\n", text);
    }
}

static const struct advice *advice_on(const prof_reader *reader, const prof_profile *profile)
{
    struct advisor advisor = {0};
    advisor_add_profile(&advisor, profile);
    return advisor_conclude(&advisor, reader);
}

static void print_heap(FILE *out, const prof_reader *reader, const struct prof_totals *totals,
                       enum metric metric)
{
    const struct prof_reader_summary *log = prof_reader_summarize(reader);
    uint64_t samples = metric_is_level(metric) ? totals->live_samples : totals->allocation_samples;
    summary_print_label(out, metrics[metric].title);
    fprintf(out, "%s +/- %s, from %" PRIu64 " sample%s in %" PRIu64 " recording%s",
            amount_text(metric, totals->weight_ns).text,
            amount_text(metric, error_of_variance(totals->weight_variance)).text, samples,
            plural(samples), log->recordings, plural(log->recordings));
    fprintf(out, "%s%s\n", log->peak_ns ? ", at " : "",
            log->peak_ns ? clock_text(log->peak_ns).text : "");
    if (totals->most_resident_bytes) {
        summary_print_label(out, "Resident");
        fprintf(out, "%s at most, in one process\n", size_text(totals->most_resident_bytes).text);
    }
    for (uint32_t reason = 0; reason < PROF_LOSS_NOT_COVERED; reason++) {
        print_line(out, "Lost", heap_loss_sentence(totals, reason).text);
    }
    if (log->damaged_bytes || log->missing_chunks) {
        print_line(out, "Damage",
                   "part of the log is missing, and so may be allocations and frees");
    }
    print_line(out, "Note", heap_blind_spot(reader).text);
}

static void print_time(FILE *out, const struct prof_reader_summary *log,
                       const struct prof_totals *totals, bool is_wall)
{
    if (is_wall) {
        summary_print_label(out, "Elapsed time");
        fprintf(out, "%s over all threads, %s of it waiting\n",
                duration_text(totals->weight_ns).text,
                duration_text(totals->wait_ns + totals->lost_wait_ns).text);
    }
    summary_print_label(out, "CPU time");
    fprintf(out, "%s in %" PRIu64 " recording%s\n", duration_text(all_cpu_ns(totals)).text,
            log->recordings, plural(log->recordings));
    summary_print_label(out, "Samples");
    if (totals->samples) {
        fprintf(out, "%" PRIu64 " at %" PRIu64 " Hz, %s in whole stacks\n", totals->samples,
                achieved_hz(totals),
                share_text(totals->cpu_ns - totals->truncated_ns, totals->cpu_ns).text);
    } else {
        fputs("none\n", out);
    }
    bool has_lost_waits = is_wall && totals->lost_wait_ns;
    if (log->unfinished_recordings) {
        summary_print_label(out, "Lost");
        fprintf(out, "unknown: the rest of %" PRIu64 " recording%s is not in what was read\n",
                log->unfinished_recordings, plural(log->unfinished_recordings));
    } else if (totals->lost_ns == 0 && !has_lost_waits) {
        summary_print_label(out, "Lost");
        fputs(log->damaged_bytes || log->missing_chunks ? "unknown\n" : "nothing\n", out);
    }
    print_losses(out, totals, "Lost", 0, PROF_LOSS_NOT_COVERED);
    if (has_lost_waits) {
        summary_print_label(out, "Lost");
        fprintf(out, "%s of waiting time\n", duration_text(totals->lost_wait_ns).text);
    }
    print_losses(out, totals, "Unsampled", PROF_LOSS_NOT_COVERED, PROF_LOSS_REASONS);
    if (log->damaged_bytes || log->missing_chunks) {
        summary_print_label(out, "Damage");
        fprintf(out, "%s unreadable, %" PRIu64 " chunk%s missing; their time is not counted\n",
                size_text(log->damaged_bytes).text, log->missing_chunks,
                plural(log->missing_chunks));
    }
    if (totals->overhead_ns) {
        summary_print_label(out, "Profiler");
        fprintf(out, "%s in libprof's own threads, not counted above\n",
                duration_text(totals->overhead_ns).text);
    }
}

void summary_print(FILE *out, const prof_reader *reader, const prof_profile *profile,
                   enum metric metric)
{
    if (metric_is_of_heap(metric)) {
        print_heap(out, reader, prof_profile_totals(profile), metric);
    } else {
        print_time(out, prof_reader_summarize(reader), prof_profile_totals(profile),
                   metric == METRIC_WALL);
    }
    print_notes(out, profile, false);
    print_notes(out, profile, true);
    for (const struct advice *each = advice_on(reader, profile); each->weight; each++) {
        summary_print_label(out, "Note");
        inert_print(out, each->text);
        fputc('\n', out);
    }
}

void metric_write_json(struct json *json, enum metric metric)
{
    json_text(json, "metric", metrics[metric].name);
    if (!metric_is_of_heap(metric)) {
        json_text(json, "time", metrics[metric].name);
    }
}

static void heap_totals_write_json(struct json *json, const struct prof_totals *totals,
                                   enum metric metric)
{
    uint64_t lost_bytes = 0;
    for (uint32_t reason = 0; reason < PROF_LOSS_NOT_COVERED; reason++) {
        lost_bytes += totals->lost_bytes[reason];
    }
    json_number(json, "samples",
                metric_is_level(metric) ? totals->live_samples : totals->allocation_samples);
    json_number(json, amount_key(metric, "total").text, totals->weight_ns);
    json_number(json, amount_key(metric, "error").text, error_of_variance(totals->weight_variance));
    json_number(json, "lost_bytes", lost_bytes);
}

static void heap_summary_write_json(struct json *json, const prof_reader *reader)
{
    const struct prof_reader_summary *log = prof_reader_summarize(reader);
    json_number(json, "most_resident_bytes", log->totals->most_resident_bytes);
    json_number(json, "most_live_bytes", log->totals->most_live_bytes);
    json_signed(json, "peak_ns", log->peak_ns);
    json_text(json, "blind_spot", heap_blind_spot(reader).text);
}

void totals_write_json(struct json *json, const struct prof_totals *totals, enum metric metric)
{
    if (metric_is_of_heap(metric)) {
        heap_totals_write_json(json, totals, metric);
        return;
    }
    json_number(json, "samples", totals->samples);
    json_number(json, "total_ns", totals->weight_ns);
    json_number(json, "cpu_ns", totals->cpu_ns);
    json_number(json, "lost_ns", totals->lost_ns);
    json_number(json, "unsampled_ns", totals->unsampled_ns);
    json_number(json, "truncated_ns", totals->truncated_ns);
    json_number(json, "wait_ns", totals->wait_ns);
    json_number(json, "lost_wait_ns", totals->lost_wait_ns);
    json_number(json, "overhead_ns", totals->overhead_ns);
    json_number(json, "lost_samples", totals->lost_samples);
    json_number(json, "achieved_hz", achieved_hz(totals));
}

static void write_losses(struct json *json, const struct prof_totals *totals)
{
    json_open(json, "losses", '[');
    for (uint32_t reason = 0; reason < PROF_LOSS_REASONS; reason++) {
        if (totals->loss_ns[reason]) {
            json_open(json, NULL, '{');
            json_text(json, "kind", reason < PROF_LOSS_NOT_COVERED ? "lost" : "unsampled");
            json_number(json, "code", reason);
            json_text(json, "reason", prof_event_code_text(PROF_EVENT_LOSS, reason));
            json_number(json, "ns", totals->loss_ns[reason]);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

static void write_notes(struct json *json, const prof_profile *profile)
{
    json_open(json, "notes", '[');
    const struct prof_event *note;
    for (size_t i = 0; (note = prof_profile_note(profile, i)); i++) {
        json_open(json, NULL, '{');
        json_number(json, "code", note->code);
        json_text(json, "meaning", prof_event_code_text(note->type, note->code));
        json_number(json, "value", note->value);
        json_text(json, "text", note->text);
        json_signed(json, "time_ns", note->time_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_advice(struct json *json, const struct advice *list, enum metric metric)
{
    json_open(json, "advice", '[');
    for (; list->weight; list++) {
        json_open(json, NULL, '{');
        json_text(json, "cause", list->code);
        json_number(json, amount_key(metric, "total").text, list->weight);
        json_text(json, "text", list->text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void summary_write_json(struct json *json, const prof_reader *reader, const prof_profile *profile,
                        enum metric metric)
{
    const struct prof_reader_summary *log = prof_reader_summarize(reader);
    const struct prof_totals *totals = prof_profile_totals(profile);
    json_number(json, "recordings", log->recordings);
    totals_write_json(json, totals, metric);
    if (metric_is_of_heap(metric)) {
        heap_summary_write_json(json, reader);
    }
    json_signed(json, "first_ns", totals->first_ns);
    json_signed(json, "last_ns", totals->last_ns);
    json_number(json, "bytes", log->bytes);
    json_number(json, "damaged_bytes", log->damaged_bytes);
    json_number(json, "missing_chunks", log->missing_chunks);
    json_number(json, "unfinished_recordings", log->unfinished_recordings);
    json_number(json, "warnings", log->warnings);
    write_losses(json, totals);
    write_notes(json, profile);
    write_advice(json, advice_on(reader, profile), metric);
}
