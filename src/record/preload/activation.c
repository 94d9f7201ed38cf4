#include "preload/activation.h"

#include "api/control.h"
#include "api/directory.h"
#include "api/lifecycle.h"
#include "api/progress.h"
#include "base/failure.h"
#include "base/own_thread.h"
#include "base/thread_stack.h"
#include "collector/listener.h"
#include "preload/cold_start.h"
#include "preload/complaint.h"
#include "preload/kept_directory.h"
#include "preload/lone_note.h"
#include "preload/start_up.h"
#include "preload/task_room.h"
#include "recording/left_out.h"
#include "sampler/cold_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static const struct settings *settings;
static pid_t first_pid;    /* of the command under `prof record`; or 0 */
static pid_t recorded_pid; /* a child of clone has its parent's handles, which name nothing */
static bool has_new_root;
static bool is_handed_over; /* the directory's recording has begun to write as another user */

/* Relaxed: the first is set before main, and the recorder's lock orders what the others name. */
static atomic_bool is_active;
static _Atomic(prof_recording *) recording;
static _Atomic(prof_recording *) listener;

bool activation_applies(void)
{
    return atomic_load_explicit(&is_active, memory_order_relaxed) && !is_in_own_thread_code();
}

static bool is_first_process(void)
{
    return first_pid == 0 || first_pid == getpid();
}

/* `log` is NULL for the directory. */
static int start_on(const struct own_fd *log)
{
    struct prof_options options;
    if (!settings_get_options(settings, log, &options)) {
        return 0;
    }
    prof_recording *started = NULL;
    int result =
        log ? control_start_detached(log->number, &options, &started)
            : directory_start_inherited(settings->directory, kept_directory_number(), &options,
                                        &settings->continuous.directory, &started);
    atomic_store_explicit(&recording, started, memory_order_relaxed);
    return result;
}

void activation_keep_log_open(void)
{
    struct host_call call;
    deep_call_begin(&call);
    if (activation_applies() && settings->output_fd >= 0 &&
        fcntl(settings->output_fd, F_GETFD) < 0) {
        struct own_fd log = settings_open_log(settings);
        int kept = settings_name_log(settings, &log)
                       ? fcntl(log.number, F_DUPFD, settings->output_fd)
                       : -1;
        if (kept > settings->output_fd) {
            syscall(SYS_close, kept); /* another thread has just taken the number */
        }
        own_fd_close(&log);
    }
    deep_call_end(&call);
}

static int start_recording(void)
{
    struct own_fd log = own_fd_identify(settings->output_fd);
    if (settings_name_log(settings, &log)) {
        return start_on(&log);
    }
    log = settings_open_log(settings);
    if (log.number < 0) {
        /* A log that `prof record` made and that is gone again is no longer wanted. */
        bool is_gone = settings->has_output_id && errno == ENOENT;
        return is_gone ? 0 : failure(errno, ENV_OUTPUT " cannot be opened: %s", errno_text(errno));
    }
    int result = !settings->has_output_id || settings_name_log(settings, &log) ? start_on(&log) : 0;
    own_fd_close(&log);
    return result;
}

/* One process can have the named socket. The others, its children above all, are found by pid. */
static int start_listening(void)
{
    prof_recording *started = NULL;
    bool is_owner =
        settings->socket_pid == (uint32_t)getpid(); /* it lets go for a moment at exec */
    const char *path = settings->socket[0] && is_owner ? settings->socket : NULL;
    int result = control_listen(path, &settings->options, &started);
    if (path && (result == -EADDRINUSE || result == -EACCES)) {
        result = control_listen(NULL, &settings->options, &started);
    }
    atomic_store_explicit(&listener, started, memory_order_relaxed);
    return result;
}

/* Returns -EAGAIN, and says nothing of it, if `may_lack_room` and a thread could not be started. */
static int start_all(bool may_lack_room)
{
    is_handed_over = false;
    int result = settings->output[0]      ? start_recording()
                 : settings->directory[0] ? start_on(NULL)
                                          : 0;
    if (result == -EAGAIN && may_lack_room) {
        return result;
    }
    if (result != 0) {
        complain("is not recorded");
    }
    if (settings->listens && start_listening() != 0) {
        complain("does not listen");
    }
    return 0;
}

void activation_resume(void)
{
    struct host_call call;
    deep_call_begin(&call);
    recorded_pid = getpid();
    start_all(false);
    deep_call_end(&call);
}

void activation_stay_out(const struct settings *given, struct judgement judgement)
{
    char text[JUDGEMENT_TEXT_SIZE];
    judgement_describe(judgement, program_invocation_name, text);
    if (!lone_note_write(given, program_invocation_name, text)) {
        failure(ENOTSUP, "%s", text);
        complain("is not recorded");
    }
}

static void stay_out_for(void *obstacle)
{
    activation_stay_out(settings, (struct judgement){.obstacle = *(enum obstacle *)obstacle});
}

void activation_stay_away(enum obstacle obstacle)
{
    struct host_call call;
    deep_call_begin(&call);
    call_on_roomy_stack(stay_out_for, &obstacle);
    deep_call_end(&call);
}

static void begin_recording(bool has_threads)
{
    struct task_room room = {0};
    bool has_room =
        has_threads && task_room_set_aside(&room, is_first_process()) && start_all(true) == 0;
    task_room_give_back(&room);
    if (has_room) {
        start_up_report(atomic_load_explicit(&recording, memory_order_relaxed));
    } else {
        lifecycle_await_no_threads();
        activation_stay_away(OBSTACLE_NO_ROOM);
    }
}

void activation_begin(void)
{
    struct host_call call;
    deep_call_begin(&call);
    start_up_ends(recorded_pid != 0);
    recorded_pid = getpid();
    atomic_store_explicit(&recording, NULL, memory_order_relaxed);
    /* The command itself is seldom short, and is told at once of what is wrong. */
    if (first_pid == recorded_pid || !cold_start_begin(begin_recording)) {
        begin_recording(true);
    }
    deep_call_end(&call);
}

static bool stop_if_running(_Atomic(prof_recording *) *handle, enum end_reason reason)
{
    prof_recording *running = atomic_exchange_explicit(handle, NULL, memory_order_relaxed);
    int result = running ? control_stop_because(running, reason) : 0;
    /* A reader that has left, as `head` does, need not be reported by each child. */
    if (result != 0 && (result != -EPIPE || is_first_process())) {
        complain("is not recorded to its end");
    }
    return running != NULL;
}

bool activation_suspend(enum end_reason reason)
{
    if (!atomic_load_explicit(&is_active, memory_order_relaxed) || !lifecycle_is_own_process() ||
        recorded_pid != getpid()) {
        return false;
    }
    if (cold_start_end(reason)) {
        return true;
    }
    bool was_listening = stop_if_running(&listener, reason);
    return stop_if_running(&recording, reason) || was_listening;
}

void activation_note_left_out(const char *text)
{
    cold_state_finish_for_parent();
    const prof_recording *running = atomic_load_explicit(&recording, memory_order_relaxed);
    if (running) {
        left_out_post(running, text);
    }
}

void activation_note_own_obstacle(enum obstacle obstacle)
{
    char text[JUDGEMENT_TEXT_SIZE];
    judgement_describe((struct judgement){.obstacle = obstacle}, program_invocation_name, text);
    activation_note_left_out(text);
}

bool activation_give_way(void)
{
    cold_state_finish();
    if (!activation_applies() || !lifecycle_is_own_process() || !own_thread_any()) {
        return false;
    }
    int saved_errno = errno;
    activation_note_own_obstacle(OBSTACLE_GAVE_WAY);
    bool was_recording = activation_suspend(END_STOPPED);
    lifecycle_await_no_threads();
    errno = saved_errno;
    return was_recording;
}

void activation_withdraw(enum obstacle obstacle)
{
    struct host_call call;
    deep_call_begin(&call);
    activation_note_own_obstacle(obstacle);
    if (lifecycle_is_own_process()) {
        activation_suspend(END_STOPPED);
        atomic_store_explicit(&is_active, false, memory_order_relaxed);
        complaints_end();
        lifecycle_fall_dormant();
    }
    deep_call_end(&call);
}

/* It runs before the recorder's own destructor, which then has nothing left to do. */
__attribute__((destructor(102))) void activation_exit(void)
{
    if (activation_applies()) {
        cold_start_end(END_EXIT);
    }
    lifecycle_exit();
    if (activation_applies()) {
        activation_suspend(END_EXIT);
    }
}

void activation_before_chroot(void)
{
    cold_state_finish();
    activation_keep_log_open();
    if (activation_applies() && settings->directory[0]) {
        kept_directory_before_chroot();
        if (lifecycle_is_own_process()) {
            progress_flush(); /* the writer may not have opened the directory yet */
        }
    }
    has_new_root = true;
}

/* Not inlined: AddressSanitizer sets a limit before a frame that it checks can be made. */
__attribute__((noinline)) static void begin_before_limit(int resource)
{
    /* Not by the starter: the 64 MB that glibc reserves for it would count against the limit. */
    if (resource == RLIMIT_AS && cold_start_end(END_STOPPED)) {
        activation_resume();
    }
    cold_state_finish();
}

void activation_before_limit(int resource, const void *limit)
{
    /* Those two are often set, and are no matter. */
    if (limit && resource != RLIMIT_STACK && resource != RLIMIT_CORE) {
        begin_before_limit(resource);
    }
}

/* In a sticky directory such as /tmp, only its owner can remove the socket at the end. */
static void give_named_socket(uid_t user)
{
    struct stat status;
    struct own_fd socket = own_fd_open(settings->socket, O_PATH | O_NOFOLLOW);
    if (own_fstat(socket.number, &status) == 0 && listener_has_socket_file(&status)) {
        fchownat(socket.number, "", user, (gid_t)-1, AT_EMPTY_PATH);
    }
    own_fd_close(&socket);
}

/* Returns whether it has stopped, in order to listen again at the new user's default place. Within
 * a new root neither place can be reached, so it stays. */
static bool hand_over_listener(uid_t user)
{
    if (settings->socket[0] && settings->socket_pid == (uint32_t)getpid()) {
        give_named_socket(user);
        return false;
    }
    return !has_new_root && stop_if_running(&listener, END_STOPPED);
}

void activation_before_user_change(struct user_change *change)
{
    /* A process that changes back and forth pays only the first time. */
    if (is_handed_over && !change->is_for_good) {
        return;
    }
    is_handed_over = true;
    if (settings->listens || settings->options.flags & PROF_WALL) {
        lifecycle_keep_thread_files();
    }
    prof_recording *running = atomic_load_explicit(&recording, memory_order_relaxed);
    if (running && settings->directory[0] && change->has_privilege) {
        directory_hand_over(running, change->user);
        change->directory = kept_directory_open(settings->directory, change->user);
        change->has_directory = change->directory.number >= 0;
    }
    change->was_listening = change->is_for_good && hand_over_listener(change->user);
}

void activation_after_user_change(const struct user_change *change)
{
    if (change->has_directory) {
        kept_directory_keep(settings->directory, change->directory);
    }
    if (change->was_listening && start_listening() != 0) {
        complain("does not listen");
    }
}

void activation_prepare(const struct settings *given)
{
    settings = given;
    const char *pid = secure_getenv(ENV_FIRST_PID);
    first_pid = pid ? (pid_t)strtol(pid, NULL, 10) : 0;
    atomic_store_explicit(&is_active, true, memory_order_relaxed);
}
