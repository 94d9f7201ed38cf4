/* The HTML view of a profile. */
#include "base/compare.h"
#include "base/pool.h"
#include "export/formats.h"
#include "export/page.h"
#include "export/page_memory.h"
#include "export/page_rows.h"
#include "export/page_sources.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_PASSES = 20000 };

static void write_thread(struct json *json, const struct history_thread *thread, uint32_t process)
{
    json_open(json, NULL, '{');
    json_inert(json, "name", thread->info->name);
    json_number(json, "tid", thread->info->tid);
    json_number(json, "process", process);
    json_close(json, '}');
}

static void write_threads(struct json *json, const struct table *threads)
{
    struct process {
        uint64_t key;
        const struct prof_recording_info *recording;
    };
    struct table processes = {0};
    json_open(json, "threads", '[');
    for (uint32_t i = 0; i < threads->count; i++) {
        const struct history_thread *thread = threads->rows[i];
        struct process *process =
            table_row(&processes, &thread->key.process_key, sizeof process->key, sizeof *process);
        process->recording = thread->recording;
        write_thread(json, thread, row_number(process));
    }
    json_close(json, ']');

    json_open(json, "processes", '[');
    for (uint32_t i = 0; i < processes.count; i++) {
        const struct process *process = processes.rows[i];
        json_open(json, NULL, '{');
        json_number(json, "pid", process->recording->pid);
        const char *title = process->recording->title;
        json_inert(json, "program", title[0] ? title : process->recording->program);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_context(struct json *json, const struct prof_tags *tags)
{
    json_open(json, NULL, '{');
    JSON_ARRAY(json, "regions", i, tags->region_count, json_inert(json, NULL, tags->regions[i]));
    json_open(json, "labels", '[');
    for (uint32_t i = 0; i < tags->label_count; i++) {
        json_open(json, NULL, '[');
        json_inert(json, NULL, tags->labels[i].key);
        json_inert(json, NULL, tags->labels[i].value);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_wait(struct json *json, const struct history_wait *wait)
{
    json_open(json, NULL, '{');
    json_number(json, "state", wait->state);
    json_number(json, "holder", wait->holder_tid);
    json_boolean(json, "disk", wait->is_on_disk);
    json_number(json, "mode", wait->mode);
    if (wait->lock_address) {
        json_format(json, "lock", "0x%" PRIx64, wait->lock_address);
    }
    json_close(json, '}');
}

static void write_recording(struct json *json, const struct prof_recording_info *recording)
{
    json_open(json, NULL, '{');
    if (*recording->name) {
        json_inert(json, "name", recording->name);
    } else {
        json_format(json, "name", "%u: %s", recording->number, recording->program);
    }
    json_boolean(json, "wall", recording->is_wall);
    json_close(json, '}');
}

static int by_length(const void *left, const void *right)
{
    const struct history_pass *a = left;
    const struct history_pass *b = right;
    return then_by(COMPARE(b->span.length_ns, a->span.length_ns),
                   then_by(COMPARE(a->thread, b->thread), COMPARE(a->end_ns, b->end_ns)));
}

/* Leaves the longest, each once, although the reader gives it for every recording. */
static void choose_passes(struct history *history, struct export_source *source)
{
    if (history->pass_count > 0) {
        qsort(history->passes, history->pass_count, sizeof *history->passes, by_length);
    }
    size_t count = 0;
    for (size_t i = 0; i < history->pass_count; i++) {
        if (count == 0 || by_length(&history->passes[count - 1], &history->passes[i]) != 0) {
            history->passes[count++] = history->passes[i];
        }
    }
    history->pass_count = count < MOST_PASSES ? count : MOST_PASSES;
    if (count > MOST_PASSES) {
        struct sentence caveat;
        snprintf(caveat.text, sizeof caveat.text,
                 "the timeline has only the %d longest of %zu passes through regions", MOST_PASSES,
                 count);
        table_add_text(&source->caveats, caveat.text);
    }
    for (size_t i = 0; i < history->pass_count; i++) {
        table_add_pointer(&history->tags, history->passes[i].tags);
    }
}

static void write_passes(struct json *json, struct history *history, int64_t origin_ns)
{
    const struct history_pass *passes = history->passes;
    size_t count = history->pass_count;
    json_open(json, "passes", '{');
    JSON_NUMBERS(json, "thread", i, count, passes[i].thread);
    JSON_NUMBERS(json, "context", i, count, table_add_pointer(&history->tags, passes[i].tags));
    JSON_ARRAY(json, "from", i, count,
               json_signed(json, NULL,
                           (int64_t)((uint64_t)passes[i].span.start_ns - (uint64_t)origin_ns)));
    JSON_NUMBERS(json, "ns", i, count, passes[i].span.length_ns);
    JSON_NUMBERS(json, "pausedNs", i, count, passes[i].span.paused_ns);
    JSON_NUMBERS(json, "incomplete", i, count,
                 passes[i].span.began_earlier || passes[i].span.is_unfinished);
    json_close(json, '}');
}

/* Returns the text of the pieces. */
static const char *write_timing(struct json *json, struct history *history,
                                struct export_source *source)
{
    int64_t origin_ns = prof_reader_summarize(source->reader)->origin_ns;
    json_open(json, "timing", '{');
    json_ms(json, "originMs", origin_ns > 0 ? (uint64_t)origin_ns : 0);
    json_boolean(json, "prefersCpu", source->prefers_cpu);
    write_threads(json, &history->threads);
    JSON_ARRAY(json, "contexts", i, history->tags.count,
               write_context(json, table_pointer(&history->tags, i)));
    JSON_ARRAY(json, "waits", i, history->waits.count, write_wait(json, history->waits.rows[i]));
    JSON_ARRAY(json, "recordings", i, history->recordings.count,
               write_recording(json, table_pointer(&history->recordings, i)));
    page_write_memory(json, source, origin_ns);
    write_passes(json, history, origin_ns);
    const char *pieces = page_write_rows(json, history, origin_ns);
    json_close(json, '}');
    return pieces;
}

static int write_html(FILE *out, struct export_source *source)
{
    struct history history;
    int error = history_load(&history, source, place_by_site, true);
    if (error < 0) {
        return error;
    }
    choose_passes(&history, source);
    const struct table *sites = &history.tree.places;
    const struct prof_function **functions = pool_alloc(sites->count, sizeof(void *));
    for (uint32_t i = 0; i < sites->count; i++) {
        functions[i] = ((const struct site *)sites->rows[i])->function;
    }
    struct json json = page_begin(out, source);
    json_inert(&json, "title", source_title(source));
    JSON_ARRAY(&json, "warnings", i, source->caveats.count,
               json_inert(&json, NULL, source->caveats.rows[i]));
    page_write_stacks(&json, &history.tree, functions);
    page_write_sources(&json, &history, source);
    page_finish(&json, write_timing(&json, &history, source));
    return 0;
}

/* The page switches between CPU and wall time and between recordings, so it needs all of them. */
const struct export_format html_format = {
    .name = "html",
    .suffix = ".html",
    .read_flags = PROF_READ_HEAP | PROF_READ_SPANS | PROF_READ_WAITS | PROF_READ_DUPLICATES |
                  PROF_READ_FOLD_INTERPRETER,
    .write = write_html,
};
