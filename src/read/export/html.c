/* The HTML view of a profile. */
#include "base/pool.h"
#include "export/formats.h"
#include "export/page.h"
#include "export/page_memory.h"
#include "export/page_rows.h"
#include "export/page_sources.h"

#include <inttypes.h>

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

static void write_timing(struct json *json, struct history *history, struct export_source *source)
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
    page_write_rows(json, history, origin_ns);
    json_close(json, '}');
}

static int write_html(FILE *out, struct export_source *source)
{
    struct history history;
    int error = history_load(&history, source, place_by_site, true);
    if (error < 0) {
        return error;
    }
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
    write_timing(&json, &history, source);
    page_finish(&json);
    return 0;
}

/* The page switches between CPU and wall time and between recordings, so it needs all of them. */
const struct export_format html_format = {
    .name = "html",
    .suffix = ".html",
    .read_flags = PROF_READ_HEAP | PROF_READ_WAITS | PROF_READ_DUPLICATES,
    .write = write_html,
};
