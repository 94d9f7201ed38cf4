#include "command/message.h"

#include "text/inert.h"
#include "text/quantity.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define ERASE_LINE "\r\033[K"

static atomic_bool progress_is_shown;

void progress_show(uint64_t done_bytes, uint64_t total_bytes)
{
    if (total_bytes >= done_bytes) {
        fprintf(stderr, ERASE_LINE "prof: reading, %s of %s",
                share_text(done_bytes, total_bytes).text, size_text(total_bytes).text);
    } else {
        fprintf(stderr, ERASE_LINE "prof: reading, %s", size_text(done_bytes).text);
    }
    progress_is_shown = true;
}

void progress_clear(void)
{
    if (atomic_exchange(&progress_is_shown, false)) {
        fputs(ERASE_LINE, stderr);
    }
}

__attribute__((format(printf, 2, 0))) static void print_line(const char *kind, const char *format,
                                                             va_list arguments)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, arguments);
    char *inert = inert_copy(text);
    progress_clear();
    fprintf(stderr, "prof: %s%s\n", kind, inert ? inert : "out of memory");
    free(inert);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void warn_user(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("warning: ", format, arguments);
    va_end(arguments);
}

int fail_with(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

int fail_no_memory(void)
{
    return fail_with("out of memory");
}

int fail_reading(void)
{
    return fail_with("%s", prof_reader_last_error());
}

int usage_error(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'prof %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return STATUS_USAGE;
}
