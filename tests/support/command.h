/* Runs shell commands and keeps what they print. */
#ifndef TESTS_SUPPORT_COMMAND_H
#define TESTS_SUPPORT_COMMAND_H

struct command_result {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    const char *err;
    double cpu_seconds; /* as the kernel charged it, children included */
};

/* Runs a command with sh, with no standard input. The result is valid until the next run. */
__attribute__((format(printf, 1, 2))) const struct command_result *run(const char *format, ...);

/* The same, but fails the test unless the status is 0, or skips it if a tool is not on the PATH.
 * Returns the standard output. */
__attribute__((format(printf, 1, 2))) const char *run_ok(const char *format, ...);

/* Skips the test unless the command succeeds. */
void skip_unless(const char *probe);

#endif
