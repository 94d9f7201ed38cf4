#include "preload/complaint.h"

#include "base/failure.h"
#include "base/own_fd.h"
#include "preload/environment.h"
#include "preload/quiet_write.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Out of the way of hosts that expect the lowest free descriptor, yet within the 64 that a process
 * starts with: growing the table of one with threads takes milliseconds. */
enum { HIGH_NUMBER = 56 };

/* What glibc runs for a C++ thread_local: in exit, before all exit handlers. */
extern int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *module);

/* Set only in a host that has LeakSanitizer. */
__attribute__((weak)) extern void __lsan_disable(void);
__attribute__((weak)) extern void __lsan_enable(void);

static struct own_fd users_stream = {.number = -1};

static void keep_through_exit(void *unused)
{
    (void)unused;
    int saved_errno = errno;
    if (own_fd_names_same_file(&users_stream)) {
        int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_NUMBER);
        users_stream.number = copy >= 0 ? copy : STDERR_FILENO;
    }
    errno = saved_errno;
}

void complaints_prepare(void)
{
    users_stream = own_fd_identify(STDERR_FILENO);
    const char *id = secure_getenv(ENV_STDERR_ID);
    if (id) {
        char *rest;
        users_stream.number = STDERR_FILENO;
        users_stream.device = strtoull(id, &rest, 10);
        users_stream.inode = *rest ? strtoull(rest + 1, NULL, 10) : 0;
    }
}

void complaints_outlast_exit_handlers(void)
{
    /* glibc never frees this entry if main calls pthread_exit, and a leak would fail the host. */
    if (__lsan_disable) {
        __lsan_disable();
    }
    __cxa_thread_atexit_impl(keep_through_exit, NULL, &users_stream);
    if (__lsan_enable) {
        __lsan_enable();
    }
}

void complaints_end(void)
{
    users_stream = OWN_FD_NONE;
}

void complain(const char *lack)
{
    struct pollfd stream = {.fd = users_stream.number, .events = POLLOUT};
    if (!own_fd_names_same_file(&users_stream) ||
        (own_poll(&stream, 1, 0) >= 0 && stream.revents != POLLOUT)) {
        return;
    }
    char line[2 * FAILURE_TEXT_SIZE];
    int length =
        snprintf(line, sizeof line, "libprof: process %d %s: %s\n", getpid(), lack, failure_text());
    struct quiet_write before = quiet_write_begin();
    quiet_write_end(before, syscall(SYS_write, stream.fd, line, length) < 0);
}
