#include "cli/doctor_trial.h"

#include "base/clock.h"

#include <prof/prof.h>

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORK_NS (150 * NS_PER_MS)

enum { TRIAL_DEPTH = 64, STEPS_BETWEEN_CLOCK_READS = 100000 };

struct recording_calls {
    __typeof__(prof_enable) *enable;
    __typeof__(prof_disable) *disable;
    __typeof__(prof_last_error) *last_error;
};

static bool find_call(void *library, const char *name, void *call)
{
    void *address = dlsym(library, name);
    memcpy(call, &address, sizeof address);
    return address != NULL;
}

static void work(void)
{
    uint64_t end_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        for (volatile int step = 0; step < STEPS_BETWEEN_CLOCK_READS; step++) {
        }
    }
}

static const char *record(const char *library_path, int fd)
{
    struct recording_calls calls;
    void *library = dlopen(library_path, RTLD_NOW);
    if (!library || !find_call(library, "prof_enable", &calls.enable) ||
        !find_call(library, "prof_disable", &calls.disable) ||
        !find_call(library, "prof_last_error", &calls.last_error)) {
        return dlerror();
    }
    struct prof_options options = PROF_OPTIONS_INIT;
    options.hz = TRIAL_HZ;
    options.max_depth = TRIAL_DEPTH;
    options.flags = PROF_WALL; /* so that the library also notes what it lacks for that */
    if (calls.enable(fd, &options) < 0) {
        return calls.last_error();
    }
    work();
    return calls.disable(fd) < 0 ? calls.last_error() : NULL;
}

static const char *read_back(int fd, struct trial *trial)
{
    prof_reader *reader = NULL;
    const char *problem = NULL;
    if (lseek(fd, 0, SEEK_SET) < 0) {
        problem = strerror(errno);
    } else if (prof_reader_new(0, &reader) < 0 || prof_reader_add_fd(reader, fd, "the trial") < 0 ||
               prof_profile_load(reader, NULL, &trial->profile) < 0) {
        problem = prof_reader_last_error();
    } else {
        const struct prof_recording_info *recording = prof_reader_recording(reader, 0);
        trial->tick_ns = recording ? recording->tick_ns : 0;
        problem = trial->tick_ns ? NULL : "the log has no header";
    }
    prof_reader_close(reader);
    return problem;
}

const char *trial_run(const char *library_path, struct trial *trial)
{
    *trial = (struct trial){0};
    int fd = memfd_create("trial", MFD_CLOEXEC);
    if (fd < 0) {
        return strerror(errno);
    }
    const char *problem = record(library_path, fd);
    if (!problem) {
        problem = read_back(fd, trial);
    }
    close(fd);
    return problem;
}
