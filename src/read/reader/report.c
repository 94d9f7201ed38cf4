#include "reader/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 };

static _Thread_local char last_error[MESSAGE_SIZE];

const char *prof_reader_last_error(void)
{
    return last_error;
}

void set_last_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
}

int fail_from_errno(const char *action, const char *name)
{
    int code = errno > 0 ? errno : EIO;
    return fail_because(code, "cannot %s %s: %s", action, name, strerror(code));
}

void report_warning(struct reporter *reporter, const char *format, ...)
{
    reporter->summary.warnings++;
    if (!reporter->on_warning) {
        return;
    }
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    reporter->on_warning(reporter->warning_argument, message);
}
