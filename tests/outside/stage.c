#include "stage.h"

#include <sys/stat.h>

#define PROGRAMS TEST_BINARY_DIR "/outside/"

int stage_clear(void **state)
{
    (void)state;
    run_ok("rm -rf target go times prof.log* segments && cp " PROGRAMS "target " PROGRAMS "*.so .");
    return 0;
}

int stage_set(void **state)
{
    int result = scratch_enter(state);
    copy_programs_here();
    if (strstr(run("%s bin/prof record --outside true", without_privilege())->err, "perf events")) {
        scratch_leave(state);
        exit_skipped("perf events are refused here");
    }
    return result;
}

pid_t start_target(const char *steps)
{
    return start_host("%s ./target %s", without_privilege(), steps);
}

static bool has_log_begun(void)
{
    struct stat status;
    return stat("prof.log", &status) == 0 && status.st_size > 0;
}

pid_t attach(const char *format, ...)
{
    char options[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(options, sizeof options, format, arguments);
    va_end(arguments);
    pid_t recorder = start_command("%s bin/prof record %s", without_privilege(), options);
    eventually(has_log_begun());
    return recorder;
}

const struct measured *run_to_end(pid_t target, pid_t recorder)
{
    run_ok("touch go");
    assert_int_equal(finish_process(target, 0), 0);
    assert_int_equal(finish_process(recorder, 0), 0);
    return measure("prof.log");
}

void require_root(void)
{
    if (getuid() != 0) {
        skip_because("only root can show this");
    }
}
