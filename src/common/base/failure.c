#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char text[FAILURE_TEXT_SIZE];

int failure(int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return -error;
}

const char *failure_text(void)
{
    return text;
}

const char *errno_text(int error)
{
#if __GLIBC_PREREQ(2, 32)
    const char *description = strerrordesc_np(error);
    return description ? description : "unknown error";
#else
    return strerror(error);
#endif
}
