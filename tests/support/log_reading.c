#include "support/log_reading.h"

#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>

static FILE *replace_text(char **text)
{
    static size_t unused_size;
    free(*text);
    FILE *stream = open_memstream(text, &unused_size);
    require(stream);
    return stream;
}

const char *stack_text(const struct prof_stack *stack)
{
    static char *text;
    size_t size = 0;
    for (const struct prof_stack *at = stack; at; at = at->caller) {
        size += strlen(at->frame->function->name) + 1;
    }
    free(text);
    text = calloc(1, size + 1);
    require(text);
    for (const struct prof_stack *at = stack; at; at = at->caller) {
        const char *name = at->frame->function->name;
        text[--size] = at == stack ? '\0' : ';';
        size -= strlen(name);
        mempcpy(text + size, name, strlen(name));
    }
    return text;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void print_stacks(FILE *out, const prof_profile *profile)
{
    size_t count = 0;
    while (prof_profile_stack(profile, count, NULL)) {
        count++;
    }
    char **lines = calloc(count + 1, sizeof *lines);
    require(lines);
    for (size_t i = 0; i < count; i++) {
        uint64_t ns;
        const char *stack = stack_text(prof_profile_stack(profile, i, &ns));
        require(asprintf(&lines[i], "%s %" PRIu64 "\n", stack, ns / 1000) > 0);
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) {
        fputs(lines[i], out);
        free(lines[i]);
    }
    free(lines);
}

static void print_warning(void *out, const char *message)
{
    fprintf(out, "%s\n", message);
}

const struct reading *read_to_end(prof_reader *reader)
{
    static struct reading reading;
    static char *stacks;
    static char *warnings;
    FILE *stacks_out = replace_text(&stacks);
    FILE *warnings_out = replace_text(&warnings);
    prof_reader_on_warning(reader, print_warning, warnings_out);
    prof_profile *profile;
    reading.error = prof_profile_load(reader, NULL, &profile);
    reading.summary = *prof_reader_summarize(reader);
    reading.totals = *reading.summary.totals;
    reading.summary.totals = &reading.totals;
    /* In this order, to show that a profile outlives its reader. */
    prof_reader_close(reader);
    if (profile) {
        print_stacks(stacks_out, profile);
    }
    prof_profile_free(profile);
    fclose(stacks_out);
    fclose(warnings_out);
    reading.stacks = stacks;
    reading.warnings = warnings;
    return &reading;
}

prof_reader *open_test_log(const struct test_log *log, unsigned flags)
{
    prof_reader *reader;
    require(prof_reader_new(flags, &reader) == 0);
    require(prof_reader_add_memory(reader, log->bytes, log->size, "test.log") == 0);
    return reader;
}

const struct reading *read_test_log(const struct test_log *log, unsigned flags)
{
    return read_to_end(open_test_log(log, flags));
}
