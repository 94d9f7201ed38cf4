#include "command/names.h"

#include "text/inert.h"
#include "text/short_name.h"

#include <inttypes.h>
#include <string.h>

void print_function_name(FILE *out, const struct prof_function *function, bool is_full)
{
    char room[SHORT_NAME_ROOM];
    bool may_shorten = function->kind == PROF_CODE_NATIVE && !is_full;
    inert_print(out, may_shorten ? short_name(function->name, room) : function->name);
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
