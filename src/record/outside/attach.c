#include "outside/attach.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/pool.h"
#include "outside/targets.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thread that has no events yet may start another behind our back, so we look again. Where
 * threads come all the time there is always a new one, but by then it has inherited. */
enum { MOST_PASSES = 3 };

/* For the log, and the files of modules. */
enum { SPARE_DESCRIPTORS = 256 };

static struct {
    pid_t pid; /* the last one */
    pid_t parent_pid;
    unsigned count;
} closed_children;

/* Returns 1 if it has attached, 0 if there is no need, or a negative errno. */
static int attach_thread(pid_t pid, pid_t tid, bool awaits_exec)
{
    if (targets_find_thread(tid)) {
        return 0;
    }
    uint64_t now_ns = clock_now();
    struct family *family;
    int result = family_found(tid, awaits_exec, &family);
    if (result != 0) {
        return result == -ESRCH || (result == -EACCES && !target_is_alive(tid)) ? 0 : result;
    }
    struct target_process *process = targets_find_process(pid);
    if (!process) {
        process = targets_add_process(pid, target_parent(pid), now_ns);
        process->awaits_exec = awaits_exec;
        target_read_command(tid, process->command);
    }
    struct target_thread *thread = targets_add_thread(process, tid, family, now_ns);
    thread->is_founder = true;
    target_read_name(tid, thread->log.name);
    return 1;
}

/* Returns how many threads were new, or a negative errno. */
static int attach_threads(pid_t pid, bool awaits_exec)
{
    errno = 0;
    pid_t *tids = target_list_threads(pid);
    int count = !*tids && errno == EMFILE ? -EMFILE : 0;
    for (const pid_t *tid = tids; *tid && count >= 0; tid++) {
        int result = attach_thread(pid, *tid, awaits_exec);
        count = result < 0 ? result : count + result;
    }
    pool_free(tids);
    return count;
}

static int explain(int error, pid_t pid)
{
    if (error == EACCES || error == EPERM) {
        return failure(
            error,
            "process %d is closed to this user: it is another's, or has changed its user "
            "or made itself not dumpable; run prof as root",
            pid);
    }
    if (error == EMFILE || error == ENFILE) {
        return failure(error,
                       "process %d has too many threads: each takes two descriptors for each CPU; "
                       "raise ulimit -Hn",
                       pid);
    }
    return failure(error, "process %d cannot be sampled: %s", pid, strerror(error));
}

/* Returns how many threads were new, or a failure(). */
static int attach_named(pid_t given, bool is_first_pass, bool awaits_exec)
{
    struct task_status status;
    bool exists = target_read_status(given, &status);
    if (exists && status.pid == getpid()) {
        return failure(EINVAL, "process %d is prof itself", given);
    }
    int count = exists ? attach_threads(status.pid, awaits_exec) : 0;
    if (count < 0) {
        return explain(-count, status.pid);
    }
    struct target_process *process = exists ? targets_find_process(status.pid) : NULL;
    if (process) {
        process->is_named = true;
    } else if (is_first_pass) {
        return failure(ESRCH, exists ? "process %d has ended" : "there is no process %d", given);
    }
    return count;
}

/* Pids wrap around, so a child may be listed before its parent. */
static int attach_descendants(bool is_first_pass)
{
    pid_t *pids = target_list_processes();
    size_t count = 0;
    while (pids[count]) {
        count++;
    }
    pid_t *parents = pool_alloc(count + 1, sizeof *parents);
    for (size_t i = 0; i < count; i++) {
        parents[i] = pids[i] == getpid() ? 0 : target_parent(pids[i]);
    }
    int total = 0;
    for (bool has_found = true; has_found && total >= 0;) {
        has_found = false;
        for (size_t i = 0; i < count && total >= 0; i++) {
            if (!parents[i] || !targets_find_process(parents[i])) {
                continue;
            }
            int result = attach_threads(pids[i], false);
            if (result != -EACCES && result != -EPERM) {
                total = result < 0 ? explain(-result, pids[i]) : total + result;
            } else if (is_first_pass) {
                closed_children.pid = pids[i];
                closed_children.parent_pid = parents[i];
                closed_children.count++;
            }
            parents[i] = 0;
            has_found = true;
        }
    }
    pool_free(parents);
    pool_free(pids);
    return total;
}

static void allow_all_descriptors_but(rlim_t spare)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max - (spare < limit.rlim_max / 2 ? spare : limit.rlim_max / 2);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int attach_processes(const pid_t *pids, size_t count, bool awaits_exec)
{
    if (!proc_is_usable()) {
        return failure(ENOENT, "/proc is missing, or is that of another PID namespace; mount it");
    }
    allow_all_descriptors_but(SPARE_DESCRIPTORS);
    int found = 1;
    for (int pass = 0; pass < MOST_PASSES && found > 0; pass++) {
        found = 0;
        for (size_t i = 0; i < count && found >= 0; i++) {
            int result = attach_named(pids[i], pass == 0, awaits_exec);
            found = result < 0 ? result : found + result;
        }
        if (found >= 0 && !awaits_exec) {
            int result = attach_descendants(pass == 0);
            found = result < 0 ? result : found + result;
        }
    }
    allow_all_descriptors_but(0);
    /* Only now, as from here on the rings tell of every change. */
    for (struct target_thread *each = targets_first_thread(); each; each = each->next) {
        struct target_process *process = each->process;
        if (found >= 0 && !awaits_exec && process->space.count == 0) {
            address_space_read(&process->space, (pid_t)each->log.tid);
        }
    }
    return found < 0 ? found : 0;
}

void attach_announce(void)
{
    for (struct target_thread *each = targets_first_thread(); each; each = each->next) {
        if (each->process->is_named && !each->process->awaits_exec) {
            targets_begin_recording(each->process);
        }
    }
    if (closed_children.count) {
        char text[LOG_MAX_NOTE];
        snprintf(text, sizeof text, "process %d%s left out: only root may sample it",
                 closed_children.pid, closed_children.count > 1 ? " and others were" : " was");
        targets_note(targets_find_process(closed_children.parent_pid), clock_now(), NOTE_LEFT_OUT,
                     text);
    }
}
