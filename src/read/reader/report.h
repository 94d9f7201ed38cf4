/* How the library tells its caller about errors, warnings and progress. */
#ifndef PROF_READER_REPORT_H
#define PROF_READER_REPORT_H

#include <prof/reader.h>

#include <errno.h>

/* Sets the text of prof_reader_last_error. */
__attribute__((format(printf, 1, 2))) void set_last_error(const char *format, ...);

/* These give the negative errno to return. */
#define fail_because(code, ...) (set_last_error(__VA_ARGS__), -(code))
#define fail_no_memory() fail_because(ENOMEM, "out of memory")
#define fail_null(call) fail_because(EINVAL, "%s was given a null pointer", call)

/* "cannot ACTION NAME: " and the text of errno. */
int fail_from_errno(const char *action, const char *name);

struct reporter {
    struct prof_reader_summary summary;
    prof_warning_handler *on_warning;
    void *warning_argument;
    prof_progress_handler *on_progress;
    void *progress_argument;
};

__attribute__((format(printf, 2, 3))) void report_warning(struct reporter *reporter,
                                                          const char *format, ...);

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Opens a public call, which then leaves errno as it found it. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

#endif
