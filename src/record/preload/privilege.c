/* The calls by which a host gives up privilege, or shuts itself in. */
#include "api/lifecycle.h"
#include "base/own_thread.h"
#include "base/recent_calls.h"
#include "preload/activation.h"
#include "preload/handler_guard.h"
#include "preload/interpose.h"
#include "sampler/cold_state.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct capabilities {
    uint64_t effective;
    uint64_t permitted;
};

static struct capabilities capabilities_of(pid_t tid)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    syscall(SYS_capget, &header, sets);
    return (struct capabilities){(uint64_t)sets[1].effective << 32 | sets[0].effective,
                                 (uint64_t)sets[1].permitted << 32 | sets[0].permitted};
}

/* Capabilities belong to each thread, so ours are started afresh to inherit the caller's. */
static void restart_own_threads(void)
{
    bool was_recording = activation_suspend(END_STOPPED);
    lifecycle_await_no_threads();
    if (was_recording) {
        activation_resume();
    }
}

struct user_ids {
    uid_t real;
    uid_t effective;
    uid_t saved;
};

#define UNCHANGED ((uid_t)-1)
#define SAME_USER ((struct user_ids){UNCHANGED, UNCHANGED, UNCHANGED})

static uid_t id_after(uid_t wanted, uid_t now)
{
    return wanted == UNCHANGED ? now : wanted;
}

/* Its user is 0 if there is nothing to prepare for. */
static struct user_change foresee(struct user_ids wanted, uint64_t capabilities)
{
    struct user_ids now = SAME_USER;
    getresuid(&now.real, &now.effective, &now.saved);
    uid_t user = id_after(wanted.effective, now.effective);
    bool was_user = now.real == user && now.effective == user && now.saved == user;
    bool is_for_good =
        id_after(wanted.real, now.real) == user && id_after(wanted.saved, now.saved) == user;
    return (struct user_change){
        .user = was_user || (user == now.effective && !is_for_good) ? 0 : user,
        .is_for_good = is_for_good,
        .has_privilege = capabilities & CAP_TO_MASK(CAP_SETUID),
    };
}

static struct user_change before_changing_ids(struct user_ids wanted)
{
    if (!activation_applies() || !lifecycle_is_own_process()) {
        return (struct user_change){0};
    }
    cold_state_finish();
    struct host_call call;
    host_call_begin(&call);
    uint64_t capabilities = capabilities_of(0).effective;
    if (capabilities) {
        activation_keep_log_open();
    }
    /* glibc makes these calls in every thread, and aborts if they do not all agree. */
    pid_t ours = own_thread_any();
    if (ours && capabilities_of(ours).effective != capabilities) {
        restart_own_threads();
    }
    struct user_change change = foresee(wanted, capabilities);
    if (change.user) {
        activation_before_user_change(&change);
    }
    handler_guards_lift();
    host_call_end(&call);
    return change;
}

static void after_changing_ids(const struct user_change *change)
{
    if (change->has_directory || change->was_listening) {
        struct host_call call;
        deep_call_begin(&call);
        activation_after_user_change(change);
        deep_call_end(&call);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CHANGES_IDS(name, parameters, arguments, wanted)                                           \
    INTERPOSE(name);                                                                               \
    int name parameters                                                                            \
    {                                                                                              \
        struct user_change change = before_changing_ids(wanted);                                   \
        int result = next_##name() arguments;                                                      \
        after_changing_ids(&change);                                                               \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define IDS(real, effective, saved) ((struct user_ids){real, effective, saved})

/* Without root, it changes only the effective user. */
static struct user_ids ids_of_setuid(uid_t user)
{
    return geteuid() == 0 ? IDS(user, user, user) : IDS(UNCHANGED, user, UNCHANGED);
}

/* The saved user follows the effective one if the real one is set. */
static struct user_ids ids_of_setreuid(uid_t real, uid_t effective)
{
    return IDS(real, effective, real == UNCHANGED ? UNCHANGED : id_after(effective, geteuid()));
}

CHANGES_IDS(setuid, (uid_t user), (user), ids_of_setuid(user))
CHANGES_IDS(seteuid, (uid_t user), (user), IDS(UNCHANGED, user, UNCHANGED))
CHANGES_IDS(setreuid, (uid_t real, uid_t effective), (real, effective),
            ids_of_setreuid(real, effective))
CHANGES_IDS(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved),
            IDS(real, effective, saved))
CHANGES_IDS(setgid, (gid_t group), (group), SAME_USER)
CHANGES_IDS(setegid, (gid_t group), (group), SAME_USER)
CHANGES_IDS(setregid, (gid_t real, gid_t effective), (real, effective), SAME_USER)
CHANGES_IDS(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved),
            SAME_USER)
CHANGES_IDS(setgroups, (size_t count, const gid_t *groups), (count, groups), SAME_USER)
CHANGES_IDS(initgroups, (const char *user, gid_t group), (user, group), SAME_USER)

/* glibc has it, but declares it nowhere. */
int capset(cap_user_header_t header, cap_user_data_t sets);
INTERPOSE(capset);

/* Our threads must not keep what the host has given up for good. */
int capset(cap_user_header_t header, cap_user_data_t sets)
{
    cold_state_finish();
    int result = next_capset()(header, sets);
    if (result == 0 && activation_applies() && lifecycle_is_own_process()) {
        struct host_call call;
        host_call_begin(&call);
        pid_t ours = own_thread_any();
        if (ours && capabilities_of(ours).permitted & ~capabilities_of(0).permitted) {
            restart_own_threads();
        }
        host_call_end(&call);
    }
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SETS_LIMIT(name, parameters, arguments)                                                    \
    INTERPOSE(name);                                                                               \
    int name parameters                                                                            \
    {                                                                                              \
        activation_before_limit((int)resource, limit);                                             \
        return next_##name() arguments;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
SETS_LIMIT(setrlimit, (__rlimit_resource_t resource, const struct rlimit *limit), (resource, limit))
SETS_LIMIT(setrlimit64, (__rlimit_resource_t resource, const struct rlimit64 *limit),
           (resource, limit))
SETS_LIMIT(prlimit, (pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit,
                     struct rlimit *before), (pid, resource, limit, before))
SETS_LIMIT(prlimit64, (pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *limit,
                       struct rlimit64 *before), (pid, resource, limit, before))
/* clang-format on */

#if !__GLIBC_PREREQ(2, 34)
int close_range(unsigned first, unsigned last,
                int flags); /* that of the running system may have it */
#endif

INTERPOSE(chroot);
INTERPOSE(close_range);
INTERPOSE(unshare);
INTERPOSE(setns);

int chroot(const char *path)
{
    struct host_call call;
    host_call_begin(&call);
    activation_before_chroot();
    host_call_end(&call);
    return next_chroot()(path);
}

/* Entering a user or mount namespace fails while there are other threads, ours included. There can
 * be some without a recording too: a starter that has just found that none is to begin. */
static bool step_aside_after(int result, bool *was_recording)
{
    if (result == 0 || (errno != EINVAL && errno != EUSERS) || !activation_applies() ||
        !lifecycle_is_own_process()) {
        return false;
    }
    *was_recording = activation_suspend(END_STOPPED);
    if (*was_recording) {
        activation_keep_log_open();
    }
    lifecycle_await_no_threads();
    return true;
}

static void return_unless(bool has_new_pid_namespace)
{
    if (has_new_pid_namespace) {
        activation_stay_away(OBSTACLE_PID_NAMESPACE);
    } else {
        activation_resume();
    }
}

/* Some of our threads share the host's descriptor table. If the host has taken a copy of it, they
 * alone would keep the old one's files open. */
static int follow_to_new_table(int result)
{
    int error = errno;
    if (result == 0 && activation_applies() && lifecycle_is_own_process() &&
        host_thread_count() == 1) {
        restart_own_threads();
    }
    errno = error;
    return result;
}

int close_range(unsigned first, unsigned last, int flags)
{
    int result = next_close_range() ? next_close_range()(first, last, flags)
                                    : (int)syscall(SYS_close_range, first, last, flags);
    return flags & CLOSE_RANGE_UNSHARING ? follow_to_new_table(result) : result;
}

int unshare(int flags)
{
    cold_state_finish();
    int result = next_unshare()(flags);
    bool was_recording = false;
    if (step_aside_after(result, &was_recording)) {
        result = next_unshare()(flags);
    }
    if (was_recording) {
        return_unless(result == 0 && flags & CLONE_NEWPID);
    }
    return flags & CLONE_FILES && !was_recording ? follow_to_new_table(result) : result;
}

int setns(int fd, int kind)
{
    cold_state_finish();
    int result = next_setns()(fd, kind);
    bool was_recording = false;
    if (step_aside_after(result, &was_recording)) {
        result = next_setns()(fd, kind);
    }
    if (was_recording) {
        return_unless(result == 0 && kind & CLONE_NEWPID);
    }
    return result;
}
