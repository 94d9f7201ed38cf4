#include "preload/start_up.h"

#include "api/handles.h"
#include "api/lifecycle.h"
#include "base/own_thread.h"
#include "preload/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t loading_ns;

/* Readings of the clock of the host's thread. */
static uint64_t loaded_at_ns;
static uint64_t cold_at_ns; /* 0: the recording was not put off */

static uint64_t cpu_of_earlier_images(void)
{
    const char *word = secure_getenv(ENV_CPU_BEFORE);
    char *end = NULL;
    bool is_ours = word && strtol(word, &end, 10) == getpid() && *end == ':';
    return is_ours ? strtoull(end + 1, NULL, 10) : 0;
}

void start_up_ends(bool is_forked)
{
    uint64_t cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t earlier_ns = is_forked ? 0 : cpu_of_earlier_images();
    loading_ns = cpu_ns > earlier_ns ? cpu_ns - earlier_ns : 0;
    loaded_at_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    cold_at_ns = 0;
}

void start_up_goes_cold(void)
{
    cold_at_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

struct start_up_time start_up_time(void)
{
    uint64_t callers_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!cold_at_ns) {
        return (struct start_up_time){.loading_ns = loading_ns,
                                      .own_ns = callers_ns - loaded_at_ns};
    }
    bool is_starter = is_on_own_thread();
    uint64_t hosts_ns = is_starter ? clock_read(clock_of_thread(getpid())) : callers_ns;
    uint64_t since_ns = hosts_ns > cold_at_ns ? hosts_ns - cold_at_ns : 0;
    uint64_t untimed_ns = since_ns < COLD_UNTIMED_NS ? since_ns : COLD_UNTIMED_NS;
    return (struct start_up_time){
        .loading_ns = loading_ns,
        .own_ns = cold_at_ns - loaded_at_ns + (is_starter ? callers_ns : 0),
        .untimed_ns = untimed_ns,
        .timed_ns = since_ns - untimed_ns,
    };
}

void start_up_report(const prof_recording *handle)
{
    struct host_call call;
    lifecycle_enter(&call);
    struct recording *recording = handle ? find_by_handle(handle) : NULL;
    if (recording) {
        accounting_report_start_up(recording, start_up_time());
    }
    lifecycle_leave(&call);
}

size_t start_up_environment_size(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count]) {
        count++;
    }
    return count + 2;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

char *const *start_up_hand_over(char *const *environment, char **copy, char word[HANDOVER_SIZE])
{
    size_t count = 0;
    bool is_recorded = false;
    for (char *const *each = environment; each && *each; each++) {
        is_recorded |= starts_with(*each, ENV_OUTPUT "=") || starts_with(*each, ENV_DIR "=");
        if (!starts_with(*each, ENV_CPU_BEFORE "=")) {
            copy[count++] = *each;
        }
    }
    snprintf(word, HANDOVER_SIZE, ENV_CPU_BEFORE "=" CPU_BEFORE_FORMAT, getpid(),
             clock_read(CLOCK_PROCESS_CPUTIME_ID));
    copy[count++] = word;
    copy[count] = NULL;
    return is_recorded ? copy : environment;
}
