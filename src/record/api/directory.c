#include "api/directory.h"

#include "api/control.h"
#include "api/handles.h"
#include "api/lifecycle.h"
#include "api/options.h"
#include "base/failure.h"
#include "collector/collector.h"
#include "collector/rotate_signal.h"
#include "recording/segments.h"

#include <errno.h>

struct directory_request {
    const char *path;
    int user_fd;
    const struct prof_directory_options *given;
};

static int check(const struct prof_directory_options *options)
{
    if (options->on_timeout > PROF_PAUSE_SAMPLING) {
        return failure(EINVAL, "on_timeout is %u; use PROF_KEEP_NEWEST or PROF_PAUSE_SAMPLING",
                       options->on_timeout);
    }
    if (options->max_bytes < PROF_MIN_DIRECTORY_BYTES) {
        return failure(EINVAL, "the directory's bound is too small; allow it at least %d bytes",
                       PROF_MIN_DIRECTORY_BYTES);
    }
    if (options->rotate_bytes < PROF_MIN_SEGMENT_BYTES ||
        options->rotate_bytes > options->max_bytes / 2) {
        return failure(EINVAL,
                       "a segment's size must be from %d bytes to half the directory's bound",
                       PROF_MIN_SEGMENT_BYTES);
    }
    if (options->max_files == 1) {
        return failure(EINVAL,
                       "a bound of one file leaves no room for a finished segment; allow two");
    }
    return 0;
}

static int resolve(struct prof_directory_options *options,
                   const struct prof_directory_options *given)
{
    static const struct prof_directory_options none = PROF_DIRECTORY_OPTIONS_INIT;
    int result = copy_sized_struct(options, sizeof *options, given ? given : &none,
                                   FIRST_DIRECTORY_OPTIONS_SIZE, "PROF_DIRECTORY_OPTIONS_INIT");
    if (result != 0) {
        return result;
    }
    directory_options_fill_defaults(options);
    return check(options);
}

static int open_directory(struct recording *recording, const void *argument, struct output **out)
{
    const struct directory_request *request = argument;
    if (!request->path || !request->path[0]) {
        return failure(EINVAL, "the directory's path is NULL or empty");
    }
    struct prof_directory_options options;
    int result = resolve(&options, request->given);
    if (result == 0 && options.rotate_signal) {
        result = rotate_signal_install(options.rotate_signal);
    }
    if (result != 0) {
        return result;
    }
    struct store_bounds bounds = {options.max_bytes, options.max_files,
                                  ns_of_ms(options.max_age_ms)};
    result = directory_output_open(request->path, request->user_fd, &bounds,
                                   &sampler.collector_wakeup, out);
    segments_begin(&recording->segments, &options);
    recording->segments.signals_seen = rotate_signal_count(options.rotate_signal);
    return result;
}

int directory_start_inherited(const char *path, int user_fd, const struct prof_options *options,
                              const struct prof_directory_options *directory_options,
                              prof_recording **out)
{
    struct directory_request request = {path, user_fd, directory_options};
    return control_start_with(open_directory, &request, options, out);
}

int directory_start(const char *path, const struct prof_options *options,
                    const struct prof_directory_options *directory_options, prof_recording **out)
{
    return directory_start_inherited(path, -1, options, directory_options, out);
}

/* Returns NULL after a failure() with `*result`. */
static struct recording *find_rotatable(const prof_recording *handle, int *result)
{
    struct recording *recording = find_by_handle(handle);
    if (!recording) {
        *result = -ENOENT;
    } else if (!recording->segments.is_used) {
        *result = failure(EINVAL, "only a recording from prof_start_directory has segments");
    } else if (!recording_is_active(recording)) {
        *result = failure(ESHUTDOWN, "the recording has ended by itself; free it with prof_stop");
    } else {
        return recording;
    }
    return NULL;
}

struct switch_request {
    const prof_recording *handle;
    uid_t next_user; /* 0: it is a consumer's request */
};

/* A job, so that the segment has every sample from before the call. */
static void request_switch(void *argument)
{
    const struct switch_request *request = argument;
    struct recording *recording = find_by_handle(request->handle);
    if (recording && request->next_user) {
        recording->segments.next_user = request->next_user;
    } else if (recording) {
        recording->segments.is_requested = true;
    }
}

/* Another thread may stop the recording whenever the lock is let go. */
static int await_switch(const prof_recording *handle, uint64_t switches_before)
{
    uint64_t began_ns = clock_now();
    uint64_t awaited = NEVER;
    for (;;) {
        uint32_t seen = wakeup_count(&output_progress);
        int result = 0;
        struct recording *recording = find_rotatable(handle, &result);
        if (!recording) {
            return result;
        }
        const struct segments *segments = &recording->segments;
        if (awaited == NEVER && segments->switches > switches_before && !segments->is_requested &&
            !segments->next_user) {
            awaited = segments->switches;
        }
        bool has_passed = directory_output_boundaries_passed(recording->output) >= awaited;
        /* Relaxed: output_progress publishes it. */
        int error = atomic_load_explicit(&recording->output->error, memory_order_relaxed);
        /* A denial may be of the past, and the thread gets through each boundary all the same. */
        if (has_passed || (error && error != EACCES && error != EPERM)) {
            return explain_output_result(recording, -error);
        }
        uint64_t deadline_ns = began_ns + ns_of_ms(recording->options.stop_timeout_ms);
        if (clock_now() >= deadline_ns) {
            return explain_output_result(recording, error ? -error : -ETIMEDOUT);
        }
        recorder_unlock();
        wakeup_await(&output_progress, seen, deadline_ns);
        recorder_lock();
    }
}

static int switch_now(struct switch_request request)
{
    struct host_call call;
    lifecycle_enter(&call);
    int result = 0;
    const struct recording *recording = find_rotatable(request.handle, &result);
    if (recording) {
        uint64_t switches_before = recording->segments.switches;
        collector_run(request_switch, &request);
        result = await_switch(request.handle, switches_before);
    }
    lifecycle_leave(&call);
    return result;
}

int directory_rotate(prof_recording *handle)
{
    return switch_now((struct switch_request){handle, 0});
}

int directory_hand_over(prof_recording *handle, uid_t user)
{
    return switch_now((struct switch_request){handle, user});
}
