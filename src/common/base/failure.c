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

/* NOLINTNEXTLINE(readability-redundant-declaration): it is missing before glibc 2.32 */
extern const char *strerrordesc_np(int error) __attribute__((weak));

const char *errno_text(int error)
{
    const char *description = strerrordesc_np ? strerrordesc_np(error) : strerror(error);
    return description ? description : "unknown error";
}
