/* prof annotate: a function's source beside its times. */
#include "base/pool.h"
#include "cli/annotate_asm.h"
#include "cli/functions.h"
#include "cli/rows.h"
#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "command/names.h"
#include "command/output.h"
#include "export/source_file.h"
#include "text/inert.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_LINES = 4, TAB_WIDTH = 8 };

static const char *function_name;
static const char *source_directory;
static const char *output_path;
static bool shows_instructions;

struct listing {
    FILE *out;
    uint64_t total_ns;
    enum metric metric;
    int64_t recorded_ns; /* when the last sample was taken */
    FILE *source;        /* NULL if it cannot be read */
    uint32_t lines_read;
    uint32_t last_shown;
    char *text;
    size_t text_capacity;
};

static FILE *open_source(const struct listing *listing, const char *path)
{
    const char *problem;
    FILE *source = source_file_open(path, source_directory, listing->recorded_ns, &problem);
    if (problem) {
        warn_user("%s", problem);
    }
    return source;
}

static bool read_up_to(struct listing *listing, uint32_t line)
{
    while (listing->source && listing->lines_read < line &&
           getline(&listing->text, &listing->text_capacity, listing->source) >= 0) {
        listing->lines_read++;
    }
    return listing->lines_read == line;
}

static void print_source_text(FILE *out, char *text)
{
    size_t size = strlen(text);
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r')) {
        text[--size] = '\0';
    }
    fputs(size ? "  " : "", out);
    for (char *rest = text; rest;) {
        const char *piece = strsep(&rest, "\t");
        inert_print(out, piece);
        fprintf(out, "%*s", rest ? TAB_WIDTH - (int)(strlen(piece) % TAB_WIDTH) : 0, "");
    }
}

static void print_times(const struct listing *listing, const struct prof_node *row)
{
    rows_print_times(listing->out, listing->metric, row ? row->self_ns : 0, row ? row->total_ns : 0,
                     listing->total_ns);
}

/* `row` is NULL for a line that is shown only as context. Returns false past the file's end. */
static bool print_line(struct listing *listing, uint32_t line, const struct prof_node *row)
{
    bool has_text = read_up_to(listing, line);
    if (!has_text && !row) {
        return false;
    }
    if (listing->last_shown && line > listing->last_shown + 1) {
        print_times(listing, NULL);
        fputs("   ...\n", listing->out);
    }
    print_times(listing, row);
    fprintf(listing->out, "%6" PRIu32, line);
    if (has_text) {
        print_source_text(listing->out, listing->text);
    }
    fputc('\n', listing->out);
    listing->last_shown = line;
    return true;
}

/* Shows those of the lines from `first` up to `end` that have not been passed. */
static void print_context(struct listing *listing, int64_t first, int64_t end)
{
    int64_t line = first > listing->last_shown ? first : (int64_t)listing->last_shown + 1;
    while (line < end && print_line(listing, (uint32_t)line, NULL)) {
        line++;
    }
}

/* The rows are of one file, in order of their lines. */
static void print_file(struct listing listing, const struct prof_node **rows, size_t count)
{
    const struct prof_function *function = rows[0]->function;
    fputs("     self             total           line  ", listing.out);
    inert_print(listing.out, rows[0]->file);
    fputc('\n', listing.out);
    listing.source = open_source(&listing, rows[0]->file);
    if (function->line < rows[0]->line && strcmp(function->file, rows[0]->file) == 0) {
        print_context(&listing, function->line, (int64_t)function->line + 1);
    }
    for (size_t i = 0; i < count; i++) {
        int64_t line = rows[i]->line;
        int64_t end = line + 1 + CONTEXT_LINES;
        print_context(&listing, line - CONTEXT_LINES, line);
        print_line(&listing, rows[i]->line, rows[i]);
        print_context(&listing, line + 1,
                      i + 1 < count && rows[i + 1]->line < end ? rows[i + 1]->line : end);
    }
    if (listing.source) {
        fclose(listing.source);
    }
    free(listing.text);
}

static bool has_line(const struct prof_node *row)
{
    return row->line && row->file[0];
}

static int compare_places(const void *left, const void *right)
{
    const struct prof_node *a = *(const struct prof_node *const *)left;
    const struct prof_node *b = *(const struct prof_node *const *)right;
    int order = strcmp(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* `rows` has room for all of `lines`. Returns whether the function has any line. */
static bool print_listing(const struct listing *listing, const struct prof_node *whole,
                          const struct prof_node *lines, const struct prof_node **rows)
{
    size_t count = 0;
    for (const struct prof_node *row = lines->first_child; row; row = row->next) {
        if (row->function == whole->function && has_line(row)) {
            rows[count++] = row;
        }
    }
    qsort(rows, count, sizeof(void *), compare_places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(rows[end]->file, rows[first]->file) == 0) {
            end++;
        }
        print_file(*listing, rows + first, end - first);
    }
    for (const struct prof_node *row = lines->first_child; row && count; row = row->next) {
        if (row->function == whole->function && !has_line(row)) {
            print_times(listing, row);
            fputs("     ?  (code that belongs to no one line)\n", listing->out);
        }
    }
    return count > 0;
}

static int print_functions(FILE *out, const struct invocation *invocation, prof_profile *profile,
                           const struct function_choice *choice, bool was_warned)
{
    const struct prof_node *flat;
    const struct prof_node *lines;
    if (prof_profile_view(profile, PROF_VIEW_FLAT, &flat) < 0 ||
        prof_profile_view(profile, PROF_VIEW_LINES, &lines) < 0) {
        return fail_reading();
    }
    size_t line_count = 0;
    for (const struct prof_node *row = lines->first_child; row; row = row->next) {
        line_count++;
    }
    const struct prof_node **rows = pool_alloc(line_count, sizeof(void *));
    struct listing listing = {out, flat->total_ns, invocation->metric,
                              .recorded_ns = prof_profile_totals(profile)->last_ns};
    bool has_listing = false;
    const char *separator = "";
    for (const struct prof_node *whole = flat->first_child; whole; whole = whole->next) {
        if (!function_is_chosen(choice, whole->function)) {
            continue;
        }
        fprintf(out, "%s     self             total         function\n", separator);
        separator = "\n";
        print_times(&listing, whole);
        print_function(out, whole->function, true);
        if (metric_is_of_heap(listing.metric)) {
            fprintf(out, "  (total +/- %s)",
                    amount_text(listing.metric, error_of_variance(whole->total_variance)).text);
        }
        fputs("\n\n", out);
        has_listing |= shows_instructions ? annotate_instructions(out, invocation, profile,
                                                                  whole->function) == STATUS_DONE
                                          : print_listing(&listing, whole, lines, rows);
    }
    if (has_listing || shows_instructions) {
        return has_listing ? STATUS_DONE : STATUS_FAILED;
    }
    return fail_with("there are no source lines for '%s'; %scompile it with -g, or "
                     "name its debug file's directory with --debug-dir; --asm needs neither",
                     choice->typed, was_warned ? "unless a warning above says why, " : "");
}

static int annotate(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    prof_profile *profile;
    struct function_choice choice;
    int status = input_load(invocation, reader, NULL, &profile);
    status = status ? status : function_choose(profile, function_name, &choice);
    return status ? status
                  : print_functions(out, invocation, profile, &choice,
                                    prof_reader_summarize(reader)->warnings > 0);
}

static int run_annotate(const struct invocation *invocation)
{
    if (invocation->operand_count == 0) {
        return usage_error(invocation->command, "name a function");
    }
    if (input_check_source_directory(source_directory) != STATUS_DONE) {
        return STATUS_FAILED;
    }
    function_name = invocation->operands[0];
    struct invocation logs = *invocation;
    logs.operands++;
    logs.operand_count--;
    return view_run(&logs, PROF_READ_INLINES, output_path, false, annotate);
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show a function's source beside its times",
    .usage = "[OPTIONS] [FILTERS] FUNCTION LOG...",
    .details = "Native code needs debug information (-g). A line's total includes what it called,\n"
               "inlined or not. --asm needs only the binary, and objdump or what OBJDUMP names.",
    .example = "prof annotate parse_header prof.log",
    .options =
        (const struct command_option[]){
            {"asm", 0, NULL, "show its instructions instead", NULL, &shows_instructions},
            {"source-dir", 0, "DIR", "look for source files here first", &source_directory, NULL},
            OUTPUT_OPTION(output_path),
            {0},
        },
    .reads_logs = true,
    .run = run_annotate,
};
