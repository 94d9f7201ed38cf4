/* The calls by which a host gives up privilege, or shuts itself in. */
#include "base/own_thread.h"
#include "preload/activation.h"
#include "preload/interpose.h"
#include "recorder/lifecycle.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint32_t capabilities_of(pid_t tid)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    syscall(SYS_capget, &header, sets);
    return sets[0].effective;
}

/* glibc makes these calls in every thread, and aborts if they do not all agree. Capabilities belong
 * to each thread, so if the host has changed its own, ours are started afresh to inherit them. */
static void before_changing_ids(void)
{
    if (!activation_applies() || !lifecycle_is_own_process()) {
        return;
    }
    struct host_call call;
    host_call_begin(&call);
    uint32_t capabilities = capabilities_of(0);
    if (capabilities) {
        activation_keep_log_open();
    }
    pid_t ours = own_thread_any();
    if (ours && capabilities_of(ours) != capabilities) {
        bool was_recording = activation_suspend(END_STOPPED);
        lifecycle_await_no_threads();
        if (was_recording) {
            activation_resume();
        }
    }
    host_call_end(&call);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CHANGES_IDS(name, parameters, arguments)                                                   \
    INTERPOSE(name);                                                                               \
    int name parameters                                                                            \
    {                                                                                              \
        before_changing_ids();                                                                     \
        return next_##name() arguments;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CHANGES_IDS(setuid, (uid_t user), (user))
CHANGES_IDS(seteuid, (uid_t user), (user))
CHANGES_IDS(setreuid, (uid_t real, uid_t effective), (real, effective))
CHANGES_IDS(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
CHANGES_IDS(setgid, (gid_t group), (group))
CHANGES_IDS(setegid, (gid_t group), (group))
CHANGES_IDS(setregid, (gid_t real, gid_t effective), (real, effective))
CHANGES_IDS(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
CHANGES_IDS(setgroups, (size_t count, const gid_t *groups), (count, groups))
CHANGES_IDS(initgroups, (const char *user, gid_t group), (user, group))

INTERPOSE(chroot);
INTERPOSE(unshare);
INTERPOSE(setns);

int chroot(const char *path)
{
    activation_keep_log_open();
    return next_chroot()(path);
}

/* Entering a user or mount namespace fails while there are other threads, ours included. */
static bool step_aside_after(int result)
{
    int error = errno;
    if (result == 0 || (error != EINVAL && error != EUSERS) || !activation_suspend(END_STOPPED)) {
        return false;
    }
    activation_keep_log_open();
    lifecycle_await_no_threads();
    return true;
}

int unshare(int flags)
{
    int result = next_unshare()(flags);
    if (step_aside_after(result)) {
        result = next_unshare()(flags);
        activation_resume();
    }
    return result;
}

int setns(int fd, int kind)
{
    int result = next_setns()(fd, kind);
    if (step_aside_after(result)) {
        result = next_setns()(fd, kind);
        activation_resume();
    }
    return result;
}
