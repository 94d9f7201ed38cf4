#include "command/message.h"

#include "text/inert.h"
#include "text/quantity.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define ERASE_LINE "\r\033[K"

static atomic_bool progress_is_shown;

void progress_say(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, ERASE_LINE "prof: %s", text);
    progress_is_shown = true;
}

void progress_show(uint64_t done_bytes, uint64_t total_bytes)
{
    if (total_bytes >= done_bytes) {
        progress_say("reading, %s of %s", share_text(done_bytes, total_bytes).text,
                     size_text(total_bytes).text);
    } else {
        progress_say("reading, %s", size_text(done_bytes).text);
    }
}

void progress_clear(void)
{
    if (atomic_exchange(&progress_is_shown, false)) {
        fputs(ERASE_LINE, stderr);
    }
}

void say(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *inert = inert_copy(text);
    progress_clear();
    fprintf(stderr, "prof: %s\n", inert ? inert : "out of memory");
    free(inert);
}

int point_to_help(const struct command *command)
{
    fprintf(stderr, "Try 'prof %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return STATUS_USAGE;
}
