#include "preload/activation.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "preload/launch.h"
#include "preload/lone_note.h"
#include "preload/settings.h"
#include "preload/signals.h"
#include "preload/start_up.h"
#include "recorder/control.h"
#include "recorder/copies.h"
#include "recorder/directory.h"
#include "recorder/left_out.h"
#include "recorder/lifecycle.h"
#include "recorder/listener.h"
#include "sampler/signal_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

COPY_NOTE(COPY_IS_PRELOADED);

static struct settings settings;
static bool has_started;

/* Relaxed: the first is set before main, and the recorder's lock orders what the others name. */
static atomic_bool is_active;
static _Atomic(prof_recording *) recording;
static _Atomic(prof_recording *) listener;

bool activation_applies(void)
{
    return atomic_load_explicit(&is_active, memory_order_relaxed) && !is_in_own_thread_code();
}

/* The one thing that libprof ever prints: nobody else can tell the user that nothing is recorded.
 * It is said only before main, and under `prof record` only by the command itself. Later, or in a
 * child, standard error may be a file that somebody relies on. */
static void complain(const char *lack)
{
    const char *first_pid = secure_getenv(ENV_FIRST_PID);
    if (has_started || (first_pid && strtol(first_pid, NULL, 10) != getpid())) {
        return;
    }
    char line[2 * FAILURE_TEXT_SIZE];
    int length =
        snprintf(line, sizeof line, "libprof: process %d %s: %s\n", getpid(), lack, failure_text());
    syscall(SYS_write, STDERR_FILENO, line, length);
}

/* `log` is NULL for the directory. */
static int start_on(const struct own_fd *log)
{
    struct prof_options options;
    if (!settings_get_options(&settings, log, &options)) {
        return 0;
    }
    prof_recording *started = NULL;
    int result = log ? control_start_detached(log->number, &options, &started)
                     : directory_start(settings.directory, &options, &settings.continuous.directory,
                                       &started);
    atomic_store_explicit(&recording, started, memory_order_relaxed);
    return result;
}

void activation_keep_log_open(void)
{
    struct host_call call;
    deep_call_begin(&call);
    if (activation_applies() && settings.output_fd >= 0 && fcntl(settings.output_fd, F_GETFD) < 0) {
        struct own_fd log = settings_open_log(&settings);
        int kept = settings_name_log(&settings, &log)
                       ? fcntl(log.number, F_DUPFD, settings.output_fd)
                       : -1;
        if (kept > settings.output_fd) {
            syscall(SYS_close, kept); /* another thread has just taken the number */
        }
        own_fd_close(&log);
    }
    deep_call_end(&call);
}

static int start_recording(void)
{
    struct own_fd log = own_fd_identify(settings.output_fd);
    if (settings_name_log(&settings, &log)) {
        return start_on(&log);
    }
    log = settings_open_log(&settings);
    if (log.number < 0) {
        /* A log that `prof record` made and that is gone again is no longer wanted. */
        bool is_gone = settings.output_id[0] && errno == ENOENT;
        return is_gone ? 0 : failure(errno, ENV_OUTPUT " cannot be opened: %s", errno_text(errno));
    }
    int result = !settings.output_id[0] || settings_name_log(&settings, &log) ? start_on(&log) : 0;
    own_fd_close(&log);
    return result;
}

/* One process can have the named socket. The others, its children above all, are found by pid. */
static int start_listening(void)
{
    prof_recording *started = NULL;
    bool is_owner = settings.socket_pid == (uint32_t)getpid(); /* it lets go for a moment at exec */
    const char *path = settings.socket[0] && is_owner ? settings.socket : NULL;
    int result = listener_start(path, &settings.options, &started);
    if (path && result == -EADDRINUSE) {
        result = listener_start(NULL, &settings.options, &started);
    }
    atomic_store_explicit(&listener, started, memory_order_relaxed);
    return result;
}

void activation_resume(void)
{
    struct host_call call;
    deep_call_begin(&call);
    if ((settings.output[0] && start_recording() != 0) ||
        (settings.directory[0] && start_on(NULL) != 0)) {
        complain("is not recorded");
    }
    if (settings.listens && start_listening() != 0) {
        complain("does not listen");
    }
    deep_call_end(&call);
}

void activation_begin(void)
{
    struct host_call call;
    deep_call_begin(&call);
    start_up_ends();
    atomic_store_explicit(&recording, NULL, memory_order_relaxed);
    activation_resume();
    start_up_report(atomic_load_explicit(&recording, memory_order_relaxed));
    deep_call_end(&call);
}

static bool stop_if_running(_Atomic(prof_recording *) *handle, enum end_reason reason)
{
    prof_recording *running = atomic_exchange_explicit(handle, NULL, memory_order_relaxed);
    if (running) {
        control_stop_because(running, reason);
    }
    return running != NULL;
}

bool activation_suspend(enum end_reason reason)
{
    if (!lifecycle_is_own_process()) {
        return false;
    }
    bool was_listening = stop_if_running(&listener, reason);
    return stop_if_running(&recording, reason) || was_listening;
}

void activation_note_left_out(const char *text)
{
    const prof_recording *running = atomic_load_explicit(&recording, memory_order_relaxed);
    if (running) {
        left_out_post(running, text);
    }
}

/* The program was started in a way that the library did not see. */
static void stay_out(struct judgement judgement)
{
    char text[JUDGEMENT_TEXT_SIZE];
    judgement_describe(judgement, program_invocation_name, text);
    if (!lone_note_write(&settings, program_invocation_name, text)) {
        failure(ENOTSUP, "%s", text);
        complain("is not recorded");
    }
}

__attribute__((constructor(102))) static void activate(int count, char **arguments)
{
    (void)count;
    int saved_errno = errno;
    lifecycle_initialise(arguments);
    /* If the library is preloaded twice, under two names, the first does the work. */
    int result = copies_elect() == &prof_calls_of_this_copy ? settings_read(&settings) : 0;
    struct judgement judgement = obstacles_prepare();
    if (judgement.obstacle == OBSTACLE_NONE) {
        launches_prepare();
    }
    if (result > 0 && judgement.obstacle != OBSTACLE_NONE) {
        stay_out(judgement);
    } else if (result < 0 || (result > 0 && handler_install() != 0)) {
        complain("is not recorded");
    } else if (result > 0) {
        signals_take_over();
        atomic_store_explicit(&is_active, true, memory_order_relaxed);
        at_quick_exit(lifecycle_exit);
        activation_begin();
    }
    has_started = true;
    errno = saved_errno;
}
