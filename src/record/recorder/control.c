#include "recorder/control.h"

#include "base/failure.h"
#include "recorder/books.h"
#include "recorder/collector.h"
#include "recorder/discovery.h"
#include "recorder/drain.h"
#include "recorder/lifecycle.h"
#include "recorder/listener.h"
#include "recorder/options.h"
#include "recorder/plan.h"
#include "recorder/stages.h"
#include "recorder/wall.h"
#include "writer/descriptor_output.h"

#include <errno.h>

enum start_mode { START_COUNTED, START_WITH_HANDLE, START_DETACHED };

struct start_request {
    enum start_mode mode;
    struct prof_options options;
    struct destination destination;
    output_opener *open_output; /* NULL: the output is the destination */
    const void *argument;
};

struct recording *find_by_handle(const prof_recording *handle)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->handle == (uintptr_t)handle && !each->enables && !each->is_being_stopped) {
            return each;
        }
    }
    failure(ENOENT,
            "the handle names no recording: it was stopped already, or began before a fork");
    return NULL;
}

static struct recording *find_enabled(int fd)
{
    struct recording *each = recordings_first();
    while (each && !(each->enables && each->host_fd.number == fd)) {
        each = each->next;
    }
    return each;
}

struct recording *find_by_descriptor(int fd)
{
    struct recording *recording = find_enabled(fd);
    if (!recording) {
        failure(ENOENT,
                "no recording is enabled on descriptor %d: each prof_disable needs a prof_enable "
                "before it, in the same process",
                fd);
    }
    return recording;
}

static int explain_directory_result(int error)
{
    switch (error) {
    case ETIMEDOUT:
        return failure(error, "the directory did not take the data in time: the disk is slow, or "
                              "a stopped process holds the directory's lock");
    case ENOENT:
        return failure(error, "the last segment or its directory was deleted or moved");
    case EACCES:
    case EPERM:
        return failure(error,
                       "user %u may not write to the directory, so no segment can be finished or "
                       "begun; give the directory to that user, or use prof record",
                       geteuid());
    default:
        return failure(error,
                       "segments cannot be written (%s); what was written before is readable",
                       errno_text(error));
    }
}

int explain_output_result(const struct recording *recording, int result)
{
    if (result != 0 && recording->segments.is_used) {
        return explain_directory_result(-result);
    }
    switch (-result) {
    case 0:
        return 0;
    case ETIMEDOUT:
        return failure(ETIMEDOUT,
                       "the log's reader did not take the data in time; keep it reading, "
                       "or raise stop_timeout_ms");
    case EPIPE:
    case ECONNRESET:
        return failure(-result, "the log's reader has closed its end, so the log is incomplete");
    case EBADF:
        return failure(EBADF, "the log's descriptor was closed or reused while recording; keep it "
                              "open until the recording has ended");
    default:
        return failure(-result,
                       "the log cannot be written (%s); what was written before is readable",
                       errno_text(-result));
    }
}

static void catch_up(void)
{
    if (collector_is_running() && !drain_is_complete()) {
        collector_run(NULL, NULL);
    }
}

static int close_and_destroy(struct recording *recording)
{
    int result = recording_close(recording);
    if (result == 0 && recording->host_fd.number >= 0 &&
        !own_fd_names_same_file(&recording->host_fd)) {
        result = -EBADF;
    }
    result = explain_output_result(recording, result);
    recording_destroy(recording);
    return result;
}

static int stop(struct recording *recording)
{
    recording->enables = 0;
    recording->is_being_stopped = true;
    recording_mark_end(recording, END_STOPPED);
    catch_up();
    recording_write_end(recording);
    return close_and_destroy(recording);
}

/* Whatever the scope, so that the caller is sampled even where threads cannot be listed. */
static int add_caller(struct recording *recording)
{
    struct thread *caller = thread_of_caller();
    if (caller && caller->hz == 0 && plan_rate_for_new_threads()) {
        thread_set_rate(caller, plan_rate_for_new_threads());
    }
    if (!(recording->options.flags & PROF_THIS_THREAD)) {
        return 0;
    }
    uint64_t enables = caller ? number_map_get(&recording->members, caller->log.serial) : 0;
    wall_cut_thread(enables ? NULL : caller);
    if (!caller || !number_map_put(&recording->members, caller->log.serial, enables + 1)) {
        return failure(ENOMEM, "there is no memory to sample this thread");
    }
    wall_watch(caller);
    return 0;
}

static void remove_caller(struct recording *recording)
{
    struct thread *caller = thread_find((pid_t)syscall(SYS_gettid));
    uint64_t enables = caller ? number_map_get(&recording->members, caller->log.serial) : 0;
    if (enables > 1) {
        number_map_put(&recording->members, caller->log.serial, enables - 1);
    } else if (enables == 1) {
        if (recording->stage == RECORDING_RUNNING) {
            books_settle_thread(caller);
            wall_cut_thread(caller);
        }
        number_map_remove(&recording->members, caller->log.serial);
        stages_note_end();
    }
}

/* A thread's samples go to the recordings that it is in when they are drained. */
static void drain_callers_samples(void)
{
    const struct thread *caller = thread_find((pid_t)syscall(SYS_gettid));
    if (caller && ring_used(&caller->slot->ring)) {
        collector_run(NULL, NULL);
    }
}

/* Another thread may end the recording meanwhile, so it must not be used afterwards. */
static void set_going(struct recording *recording)
{
    bool covers_process = recording_covers(recording, NULL);
    if (!recording_is_active(recording)) {
        return;
    }
    if (covers_process && recording->options.flags & PROF_WALL &&
        recording->stage == RECORDING_STARTING) {
        discovery_suspect(); /* an idle thread that took another's place would go unnoticed */
    }
    if (!plan_is_ready_for(recording) || (covers_process && discovery_is_due())) {
        collector_run(collector_begin_recordings, NULL);
        return;
    }
    recording_begin(recording);
    if (covers_process) {
        collector_expect_threads();
    }
}

static int begin_new(const struct start_request *request, prof_recording **out)
{
    bool is_cold = !collector_is_running();
    int result = collector_start();
    if (result != 0) {
        return result;
    }
    struct recording *recording = recording_create(&request->options);
    if (!recording) {
        return failure(ENOMEM, "there is no memory for the recording");
    }
    struct output *output = NULL;
    bool is_detached = request->mode == START_DETACHED;
    result = add_caller(recording);
    if (result == 0 && request->open_output) {
        result = request->open_output(recording, request->argument, &output);
    } else if (result == 0) {
        result = descriptor_output_open(&request->destination, is_cold || is_detached, &output);
    }
    if (result != 0) {
        recording_destroy(recording);
        return result;
    }
    recording_attach(recording, request->options.name, output);
    recording->enables = request->mode == START_COUNTED;
    recording->host_fd = is_detached ? OWN_FD_NONE : request->destination.fd;
    if (out) {
        *out = (prof_recording *)(uintptr_t)recording->handle;
    }
    set_going(recording);
    return 0;
}

struct recording *control_begin_own(const struct prof_options *options, struct output *output)
{
    if (collector_start() != 0) {
        return NULL;
    }
    struct recording *recording = recording_create(options);
    if (recording) {
        recording->is_being_stopped = true; /* so that no call of the host's can find it */
        recording_attach(recording, options->name, output);
        collector_run(collector_begin_recordings, NULL);
    }
    return recording;
}

void control_end_own(struct recording *recording, enum end_reason reason)
{
    recording_mark_end(recording, reason);
    stop(recording);
}

static int join_or_begin(const struct start_request *request)
{
    int fd = request->destination.fd.number;
    struct recording *recording = find_enabled(fd);
    if (recording && recording->options.flags & PROF_THIS_THREAD) {
        drain_callers_samples();
    }
    while ((recording = find_enabled(fd)) && !own_fd_names_same_file(&recording->host_fd)) {
        stop(recording);
    }
    if (!recording) {
        return begin_new(request, NULL);
    }
    int result = recording_is_active(recording) ? add_caller(recording) : 0;
    if (result == 0) {
        recording->enables++;
        set_going(recording);
    }
    return result;
}

static int start(int fd, const struct prof_options *options, struct start_request request,
                 prof_recording **out)
{
    struct host_call call;
    host_call_begin(&call);
    int result = options_resolve(&request.options, options);
    if (result == 0 && request.mode != START_COUNTED && !out) {
        result = failure(EINVAL, "prof_start needs a place for the handle; `out` was NULL");
    }
    if (result == 0 && !request.open_output) {
        result = destination_borrow(&request.destination, fd);
        request.destination.shares_timeout = request.mode == START_DETACHED;
    }
    result = result ? result : collector_prepare();
    if (result == 0) {
        lifecycle_lock();
        result = request.mode == START_COUNTED ? join_or_begin(&request) : begin_new(&request, out);
        recorder_unlock();
    }
    host_call_end(&call);
    return result;
}

int control_enable(int fd, const struct prof_options *options)
{
    return start(fd, options, (struct start_request){.mode = START_COUNTED}, NULL);
}

int control_start(int fd, const struct prof_options *options, prof_recording **out)
{
    return start(fd, options, (struct start_request){.mode = START_WITH_HANDLE}, out);
}

int control_start_detached(int fd, const struct prof_options *options, prof_recording **out)
{
    return start(fd, options, (struct start_request){.mode = START_DETACHED}, out);
}

int control_start_with(output_opener *open_output, const void *argument,
                       const struct prof_options *options, prof_recording **out)
{
    struct start_request request = {
        .mode = START_DETACHED, .open_output = open_output, .argument = argument};
    return start(-1, options, request, out);
}

static int disable(int fd)
{
    struct recording *recording = find_enabled(fd);
    if (recording && recording->enables > 1 && recording->options.flags & PROF_THIS_THREAD) {
        drain_callers_samples();
    }
    recording = find_by_descriptor(fd);
    if (!recording) {
        return -ENOENT;
    }
    if (recording->enables == 1) {
        return stop(recording);
    }
    recording->enables--;
    remove_caller(recording);
    return 0;
}

int control_disable(int fd)
{
    struct host_call call;
    lifecycle_enter(&call);
    int result = disable(fd);
    lifecycle_leave(&call);
    return result;
}

int control_stop(prof_recording *handle)
{
    if (!handle) {
        return 0;
    }
    struct host_call call;
    lifecycle_enter(&call);
    int result = 0;
    if (!listener_stop(handle, END_STOPPED)) {
        struct recording *recording = find_by_handle(handle);
        result = recording ? stop(recording) : -ENOENT;
    }
    lifecycle_leave(&call);
    return result;
}

static void end_on_collector(void *argument)
{
    struct recording *recording = argument;
    recording_mark_end(recording, recording->end_reason);
    recording_write_end(recording);
}

int control_stop_because(prof_recording *handle, enum end_reason reason)
{
    struct host_call call;
    lifecycle_enter(&call);
    bool was_listener = listener_stop(handle, reason);
    struct recording *recording = was_listener ? NULL : find_by_handle(handle);
    int result = was_listener ? 0 : -ENOENT;
    if (recording) {
        recording->is_being_stopped = true;
        if (recording_is_active(recording)) {
            recording->end_reason = reason;
            collector_run(end_on_collector, recording);
        }
        result = close_and_destroy(recording);
    }
    lifecycle_leave(&call);
    return result;
}
