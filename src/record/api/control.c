#include "api/control.h"

#include "api/handles.h"
#include "api/heap_calls.h"
#include "api/lifecycle.h"
#include "api/options.h"
#include "base/failure.h"
#include "collector/collector.h"
#include "collector/discovery.h"
#include "collector/listener.h"
#include "collector/requests.h"
#include "runtimes/jit_ranges.h"
#include "sampler/python_runtime.h"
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

static int stop(struct recording *recording, enum end_reason reason, bool has_stack)
{
    request_stop(recording, reason, has_stack);
    int result = recording->result;
    if (result == 0 && recording->host_fd.number >= 0 &&
        !own_fd_names_same_file(&recording->host_fd)) {
        result = -EBADF;
    }
    result = explain_output_result(recording, result);
    recording_destroy(recording);
    return result;
}

/* Whatever the scope, so that the caller is sampled even where threads cannot be listed. */
static int add_caller(struct recording *recording)
{
    if (!(recording->options.flags & PROF_THIS_THREAD)) {
        discovery_add_caller();
    } else if (!request_membership(recording, true)) {
        return failure(ENOMEM, "there is no memory to sample this thread");
    }
    return 0;
}

static int begin_new(const struct start_request *request, prof_recording **out)
{
    bool is_cold = !collector.run.is_running;
    int result = heap_prepare_for(&request->options);
    result = result ? result : collector_start();
    if (result != 0) {
        return result;
    }
    int enabled_fd = request->mode == START_COUNTED ? request->destination.fd.number : -1;
    struct recording *recording = recording_create(&request->options, enabled_fd);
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
    recording->host_fd = is_detached ? OWN_FD_NONE : request->destination.fd;
    if (out) {
        *out = (prof_recording *)(uintptr_t)recording->handle;
    }
    request_begin(recording);
    return 0;
}

static int join_or_begin(const struct start_request *request)
{
    int fd = request->destination.fd.number;
    struct recording *recording;
    while ((recording = recording_find_enabled(fd)) &&
           !own_fd_names_same_file(&recording->host_fd)) {
        stop(recording, END_STOPPED, true);
    }
    if (!recording) {
        return begin_new(request, NULL);
    }
    recording->enables++; /* first, so that it lasts while the lock is let go */
    uint64_t handle = recording->handle;
    int result = recording_is_active(recording) ? add_caller(recording) : 0;
    recording = recording_find(handle);
    if (recording && result == 0) {
        request_begin(recording);
    } else if (recording && recording->enables && --recording->enables == 0) {
        stop(recording, END_STOPPED, true);
    }
    return result;
}

static int prepare_for(const struct prof_options *options)
{
    if (options->flags & PROF_PYTHON) {
        python_runtime_prepare();
    }
    return collector_prepare();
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
        request.destination.shares_writer =
            result == 0 && descriptor_output_should_share(&request.destination);
    }
    result = result ? result : prepare_for(&request.options);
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

int control_listen(const char *path, const struct prof_options *given, prof_recording **out)
{
    struct host_call call;
    host_call_begin(&call);
    struct prof_options options;
    int result = options_resolve(&options, given);
    if (result == 0 && !out) {
        result = failure(EINVAL, "prof_listen needs a place for the handle; `out` was NULL");
    }
    if (result == 0 && options.flags & PROF_THIS_THREAD) {
        result = failure(EINVAL, "viewers see every thread; leave PROF_THIS_THREAD out");
    }
    result = result ? result : prepare_for(&options);
    if (result == 0) {
        lifecycle_lock();
        result = heap_prepare_for(&options);
        result = result ? result : listener_create(path, &options, out);
        recorder_unlock();
    }
    host_call_end(&call);
    return result;
}

/* Leaves a call that has stopped a recording. After the last, it frees the generated code that was
 * kept for late samples, since only a host's thread may, and the JIT may never call again. */
static void leave_after_stop(const struct host_call *call)
{
    bool has_garbage = !recordings_take_events() && jit_ranges_has_removed();
    if (has_garbage && collector.run.is_running) {
        collector_run(NULL, NULL); /* a round with no recording lets go of it */
    }
    recorder_unlock();
    if (has_garbage) {
        jit_ranges_sweep();
    }
    host_call_end(call);
}

int control_disable(int fd)
{
    struct host_call call;
    lifecycle_enter(&call);
    struct recording *recording = find_by_descriptor(fd);
    int result = recording ? 0 : -ENOENT;
    if (recording && recording->enables == 1) {
        result = stop(recording, END_STOPPED, true);
    } else if (recording) {
        recording->enables--;
        request_membership(recording, false);
    }
    leave_after_stop(&call);
    return result;
}

static int stop_by_handle(prof_recording *handle, enum end_reason reason, bool has_stack)
{
    if (listener_stop(handle, reason)) {
        return 0;
    }
    struct recording *recording = find_by_handle(handle);
    return recording ? stop(recording, reason, has_stack) : -ENOENT;
}

int control_stop(prof_recording *handle)
{
    if (!handle) {
        return 0;
    }
    struct host_call call;
    lifecycle_enter(&call);
    int result = stop_by_handle(handle, END_STOPPED, true);
    leave_after_stop(&call);
    return result;
}

int control_stop_because(prof_recording *handle, enum end_reason reason)
{
    struct host_call call;
    lifecycle_enter(&call);
    int result = stop_by_handle(handle, reason, false);
    lifecycle_leave(&call);
    return result;
}
