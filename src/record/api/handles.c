#include "api/handles.h"

#include "base/failure.h"

#include <errno.h>

struct recording *find_by_handle(const prof_recording *handle)
{
    struct recording *recording = recording_find((uintptr_t)handle);
    if (!recording || recording->enables || recording->is_being_stopped) {
        failure(ENOENT,
                "the handle names no recording: it was stopped already, or began before a fork");
        return NULL;
    }
    return recording;
}

struct recording *find_by_descriptor(int fd)
{
    struct recording *recording = recording_find_enabled(fd);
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
