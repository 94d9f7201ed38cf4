/* The reader's public calls. */
#include "reader/reader.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    KNOWN_FLAGS =
        (2 * PROF_READ_SPANS - 1) | HEAP_METRICS | PROF_READ_HEAP | PROF_READ_FOLD_INTERPRETER
};

int prof_reader_new(unsigned flags, prof_reader **out)
{
    KEEP_ERRNO;
    if (!out) {
        return fail_null(__func__);
    }
    *out = NULL;
    if (flags & ~(unsigned)KNOWN_FLAGS) {
        return fail_because(EINVAL, "the reader's flags 0x%x are unknown to this libprof",
                            flags & ~(unsigned)KNOWN_FLAGS);
    }
    if (__builtin_popcount(flags & (HEAP_METRICS | PROF_READ_WALL)) > 1) {
        return fail_because(EINVAL, "the reader's flags choose more than one metric");
    }
    prof_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->store = store_new())) {
        free(reader);
        return fail_no_memory();
    }
    filter_init(&reader->filter);
    reader->inputs = (struct input_queue){
        .reporter = &reader->reporter,
        .filter = &reader->filter,
        .follows = flags & PROF_READ_FOLLOW,
    };
    decoder_init(&reader->decoder, flags, reader->store, &reader->reporter, &reader->filter);
    *out = reader;
    return 0;
}

int prof_reader_open(const char *path, unsigned flags, prof_reader **out)
{
    int error = prof_reader_new(flags, out);
    if (error == 0 && (error = prof_reader_add_path(*out, path)) < 0) {
        prof_reader_close(*out);
        *out = NULL;
    }
    return error;
}

void prof_reader_close(prof_reader *reader)
{
    KEEP_ERRNO;
    if (!reader) {
        return;
    }
    input_queue_clear(&reader->inputs);
    decoder_clear(&reader->decoder);
    filter_clear(&reader->filter);
    store_release(reader->store);
    free(reader->error_text);
    free(reader);
}

int prof_reader_add_path(prof_reader *reader, const char *path)
{
    KEEP_ERRNO;
    return reader && path ? input_queue_add_path(&reader->inputs, path) : fail_null(__func__);
}

int prof_reader_add_fd(prof_reader *reader, int fd, const char *name)
{
    KEEP_ERRNO;
    char fallback[sizeof "descriptor -2147483648"];
    snprintf(fallback, sizeof fallback, "descriptor %d", fd);
    return reader ? input_queue_add_fd(&reader->inputs, fd, name ? name : fallback)
                  : fail_null(__func__);
}

int prof_reader_add_memory(prof_reader *reader, const void *data, size_t size, const char *name)
{
    KEEP_ERRNO;
    if (!reader || (!data && size > 0)) {
        return fail_null(__func__);
    }
    return input_queue_add_memory(&reader->inputs, data, size, name ? name : "the log in memory");
}

void prof_reader_on_warning(prof_reader *reader, prof_warning_handler *handler, void *argument)
{
    reader->reporter.on_warning = handler;
    reader->reporter.warning_argument = argument;
}

void prof_reader_on_progress(prof_reader *reader, prof_progress_handler *handler, void *argument)
{
    reader->reporter.on_progress = handler;
    reader->reporter.progress_argument = argument;
}

int prof_reader_add_debug_dir(prof_reader *reader, const char *path)
{
    KEEP_ERRNO;
    if (!reader || !path) {
        return fail_null(__func__);
    }
    struct stat directory;
    if (stat(path, &directory) != 0) {
        return fail_from_errno("look for debug files in", path);
    }
    if (!S_ISDIR(directory.st_mode)) {
        return fail_because(ENOTDIR, "cannot look for debug files in %s: not a directory", path);
    }
    char *copy = arena_copy_text(&reader->store->arena, path, strlen(path));
    struct list *directories = &reader->decoder.namer.debug_info.directories;
    return copy && list_push(directories, copy) ? 0 : fail_no_memory();
}

int prof_reader_add_perf_map(prof_reader *reader, const char *path)
{
    KEEP_ERRNO;
    return reader && path ? perf_maps_add(&reader->decoder.perf_maps, reader->store, path)
                          : fail_null(__func__);
}

static int check_not_started(const prof_reader *reader, const char *call)
{
    if (!reader) {
        return fail_null(call);
    }
    return reader->has_started ? fail_because(EBUSY, "set filters before the first read") : 0;
}

int prof_reader_filter(prof_reader *reader, enum prof_filter kind, const char *value)
{
    KEEP_ERRNO;
    int error = value ? check_not_started(reader, __func__) : fail_null(__func__);
    if (error == 0 && kind > PROF_FILTER_TO && reader->decoder.flags & HEAP_METRICS) {
        return fail_because(EINVAL, "the heap can be chosen by recording, process, thread, region, "
                                    "label and time; the other filters are for a metric of time");
    }
    return error < 0 ? error : filter_add(&reader->filter, kind, value);
}

int prof_reader_filter_time(prof_reader *reader, int64_t from_ns, int64_t to_ns)
{
    KEEP_ERRNO;
    int error = check_not_started(reader, __func__);
    if (error == 0 && from_ns > to_ns) {
        error = fail_because(EINVAL, "the time range ends before it begins");
    }
    if (error == 0) {
        filter_set_range(&reader->filter, from_ns, to_ns);
    }
    return error;
}

static void explain_emptiness(prof_reader *reader)
{
    const struct decoder *decoder = &reader->decoder;
    bool lacks_metric = decoder->has_matching_recording && !decoder->has_metric;
    if (lacks_metric && decoder->flags & HEAP_METRICS) {
        report_warning(&reader->reporter, "the heap was not sampled; record with "
                                          "'prof record --heap' or PROF_HEAP");
    } else if (lacks_metric) {
        report_warning(&reader->reporter, "there is CPU time only, and no wall-clock recording; "
                                          "make one with 'prof record --wall' or PROF_WALL");
    } else if (reader->filter.has_slower_than && decoder->has_matching_recording &&
               !decoder->spans.has_recording) {
        report_warning(&reader->reporter, "passes through regions were not timed; record with "
                                          "'prof record --spans' or PROF_SPANS");
    } else {
        filter_explain(&reader->filter, &reader->reporter);
        spans_explain(decoder);
    }
    const struct named_filter *named = reader->filter.named;
    bool asks_for_tags =
        named[PROF_FILTER_REGION].wanted.count || named[PROF_FILTER_LABEL].wanted.count;
    if (decoder->has_outside_recording && (lacks_metric || asks_for_tags)) {
        report_warning(&reader->reporter, "what was sampled from outside has only CPU time: no "
                                          "waits, labels, regions or heap");
    }
}

int prof_reader_give_live(prof_reader *reader)
{
    KEEP_ERRNO;
    return reader ? heap_events_choose_live(&reader->decoder) : fail_null(__func__);
}

static int finish_inputs(prof_reader *reader)
{
    if (!reader->has_chosen_live) {
        reader->has_chosen_live = true;
        heap_events_report_incomplete(&reader->decoder);
        int error = heap_events_choose_live(&reader->decoder);
        int result = error < 0 ? error : heap_events_next_live(&reader->decoder);
        if (result != DECODED_NOTHING) {
            return result < 0 ? result : PROF_NEXT_EVENT;
        }
    }
    if (!reader->has_reached_end) {
        reader->has_reached_end = true;
        recordings_report_incomplete(&reader->decoder);
        span_table_release_unfinished(&reader->decoder.spans.table);
        if (!reader->has_explained_filters) {
            reader->has_explained_filters = true;
            explain_emptiness(reader);
        }
    }
    int result = decoder_next(&reader->decoder); /* it has only those spans left */
    result = result == DECODED_NOTHING ? recordings_close_next(&reader->decoder) : result;
    return result < 0 ? result : result == DECODED_EVENT ? PROF_NEXT_EVENT : PROF_NEXT_END;
}

static int next_event(prof_reader *reader)
{
    for (;;) {
        bool has_live = reader->decoder.ledger.chosen.count;
        int result = has_live ? heap_events_next_live(&reader->decoder) : DECODED_NOTHING;
        result = result == DECODED_NOTHING ? decoder_next(&reader->decoder) : result;
        if (result != DECODED_NOTHING) {
            return result < 0 ? result : PROF_NEXT_EVENT;
        }
        struct chunk chunk;
        result = input_queue_next(&reader->inputs, &chunk);
        if (result != PROF_NEXT_EVENT) {
            return result == PROF_NEXT_END ? finish_inputs(reader) : result;
        }
        reader->has_reached_end = reader->has_chosen_live = false;
        result = decoder_begin_chunk(&reader->decoder, &chunk);
        if (result < 0) {
            return result;
        }
    }
}

int prof_reader_next(prof_reader *reader, const struct prof_event **event)
{
    KEEP_ERRNO;
    if (!reader || !event) {
        return fail_null(__func__);
    }
    *event = NULL;
    if (reader->error) {
        set_last_error("%s", reader->error_text ? reader->error_text : "out of memory");
        return reader->error;
    }
    if (reader->filter.has_slower_than && !reader->filter.named[PROF_FILTER_REGION].wanted.count) {
        return fail_because(EINVAL, "to choose slow passes, also name their region");
    }
    if (reader->filter.has_slower_than && reader->decoder.flags & HEAP_METRICS) {
        return fail_because(EINVAL, "allocations do not say which pass they were made in, so slow "
                                    "passes can be chosen only for CPU or wall time");
    }
    reader->has_started = true;
    int result = next_event(reader);
    if (result == PROF_NEXT_EVENT) {
        *event = &reader->decoder.event;
        return result;
    }
    reader->decoder.event_context = &reader->decoder.no_context;
    if (result < 0) {
        reader->error = result;
        reader->error_text = strdup(prof_reader_last_error());
    }
    return result;
}

void prof_reader_wait(prof_reader *reader, int timeout_ms)
{
    KEEP_ERRNO;
    input_queue_wait(&reader->inputs, timeout_ms);
}

const struct prof_tags *prof_reader_keep_tags(prof_reader *reader)
{
    KEEP_ERRNO;
    struct context_entry *context = reader->decoder.event_context;
    if (!context->kept && !(context->kept = store_tags(reader->store, &context->tags))) {
        set_last_error("out of memory");
    }
    return context->kept;
}

const struct prof_reader_summary *prof_reader_summarize(const prof_reader *reader)
{
    return &reader->reporter.summary;
}

const struct prof_recording_info *prof_reader_recording(const prof_reader *reader, size_t index)
{
    const struct recording *recording = list_get(&reader->decoder.taken_recordings, index);
    return recording ? &recording->info : NULL;
}

const struct prof_function *prof_reader_function(const prof_reader *reader, size_t id)
{
    return list_get(&reader->store->functions_by_id, id);
}

const char *prof_tags_find(const struct prof_tags *tags, const char *key)
{
    for (uint32_t i = 0; i < tags->label_count; i++) {
        if (strcmp(tags->labels[i].key, key) == 0) {
            return tags->labels[i].value;
        }
    }
    return NULL;
}
