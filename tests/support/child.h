/* Runs part of a test in a forked child. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include <stdio.h>
#include <sys/types.h>
#include <unistd.h>

/* The child's assertion; cmocka's would go on to run the other tests there. */
#define child_requires(condition)                                                                  \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            dprintf(STDERR_FILENO, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                 \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

/* The child leaves by _exit(0) when `run` returns, and is killed if it hangs. */
pid_t start_child(void (*run)(void));

/* Fails the test unless the child's status is 0, and skips it after exit_skipped. */
void await_child(pid_t child);

void in_child(void (*run)(void));

#endif
