#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

/* Prints the line that summary.awk looks for. */
__attribute__((format(printf, 1, 0))) static void print_reason(const char *format,
                                                               va_list arguments)
{
    char reason[1024];
    vsnprintf(reason, sizeof reason, format, arguments);
    dprintf(STDOUT_FILENO, "SKIPPED: %s\n", reason);
}

void skip_because(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_reason(format, arguments);
    va_end(arguments);
    _skip(__FILE__, __LINE__);
    abort();
}

void exit_skipped(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_reason(format, arguments);
    va_end(arguments);
    _exit(EXIT_SKIPPED);
}
