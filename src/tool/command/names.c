#include "command/names.h"

#include "export/short_names.h"
#include "format/format.h"
#include "text/inert.h"

#include <inttypes.h>
#include <string.h>

static struct short_names short_names; /* for the whole of a command */

void names_tell_apart(const prof_reader *reader)
{
    const struct prof_function *function;
    for (size_t id = 0; (function = prof_reader_function(reader, id)); id++) {
        short_names_add(&short_names, function->name);
    }
}

const char *name_as_shown(const char *name)
{
    return short_names_get(&short_names, name);
}

static void print_other_names(FILE *out, const char *names, bool is_full)
{
    size_t count = 0;
    for (const char *end = names; (end = strchr(end, '\n')); end++) {
        count++;
    }
    if (count == 0) {
        return;
    }
    char first[FORMAT_MAX_STRING];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(names, "\n"), names);
    fputs(" (or ", out);
    inert_print(out, is_full ? first : name_as_shown(first));
    if (strstr(names, "\n" FORMAT_MORE_NAMES "\n")) {
        fputs(", or many more", out);
    } else if (count > 1) {
        fprintf(out, ", or %zu more", count - 1);
    }
    fputc(')', out);
}

void print_function_name(FILE *out, const struct prof_function *function, bool is_full)
{
    bool may_shorten = function->kind == PROF_CODE_NATIVE && !is_full;
    inert_print(out, may_shorten ? name_as_shown(function->name) : function->name);
    print_other_names(out, function->other_names, is_full);
}

void print_file_and_line(FILE *out, const char *file, uint32_t line)
{
    fputs("  ", out);
    inert_print(out, basename(file));
    if (line) {
        fprintf(out, ":%" PRIu32, line);
    }
}

void print_function(FILE *out, const struct prof_function *function, bool is_full)
{
    print_function_name(out, function, is_full);
    if (function->module && function->symbol[0]) {
        print_file_and_line(out, function->module->name, 0);
    } else if (function->kind == PROF_CODE_SCRIPT && function->file[0]) {
        print_file_and_line(out, function->file, function->line);
    } else if (function->kind == PROF_CODE_SCRIPT || function->kind == PROF_CODE_JIT) {
        fputs(function->kind == PROF_CODE_JIT ? "  [jit]" : "  [script]", out);
    }
}
