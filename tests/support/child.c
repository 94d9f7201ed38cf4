#include "support/child.h"

#include "support/test.h"

#include <signal.h>
#include <sys/wait.h>

enum { HANG_SECONDS = 60 };

pid_t start_child(void (*run)(void))
{
    fflush(NULL);
    pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL); /* cmocka has handlers for these */
        signal(SIGSYS, SIG_DFL);
        alarm(HANG_SECONDS);
        run();
        _exit(0);
    }
    return child;
}

void await_child(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED) {
        _skip(__FILE__, __LINE__); /* the child has said why */
    }
    assert_int_equal(status, 0);
}

void in_child(void (*run)(void))
{
    await_child(start_child(run));
}
