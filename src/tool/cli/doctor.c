/* prof doctor: what this machine allows, and what to do about what it does not. */
#include "base/clock.h"
#include "base/failure.h"
#include "base/gvisor.h"
#include "cli/doctor_trial.h"
#include "cli/record_program.h"
#include "command/message.h"
#include "outside/perf_events.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

enum { AMPLE_LIMIT = 1024 }; /* few programs have more threads */

enum verdict { OK, LIMITED, FAILED };

static bool has_failed;

__attribute__((format(printf, 3, 4))) static void tell(enum verdict verdict, const char *subject,
                                                       const char *format, ...)
{
    static const char *const words[] = {[OK] = "ok", [LIMITED] = "limited", [FAILED] = "FAILED"};
    printf("%-9s%-17s", words[verdict], subject);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    has_failed = has_failed || verdict == FAILED;
}

static void check_samples(const struct prof_totals *totals)
{
    if (totals->samples == 0) {
        tell(FAILED, "recording", "a trial took no samples");
    } else if (totals->truncated_ns > totals->cpu_ns / 10) {
        tell(LIMITED, "recording", "%" PRIu64 "%% of a trial was in truncated stacks; %s",
             100 * totals->truncated_ns / totals->cpu_ns,
             "the C library or prof may lack unwind tables");
    } else {
        tell(OK, "recording", "a trial took %" PRIu64 " samples", totals->samples);
    }
    for (uint32_t reason = 0; reason < PROF_LOSS_REASONS; reason++) {
        if (totals->loss_ns[reason] > totals->weight_ns / 4) {
            tell(LIMITED, "recording", "%" PRIu64 "%% of a trial has no stack: %s",
                 100 * totals->loss_ns[reason] / totals->weight_ns,
                 prof_event_code_text(PROF_EVENT_LOSS, reason));
        }
    }
}

/* The library's own notes say what it lacked, and the remedy. */
static void check_notes(const prof_profile *profile)
{
    bool is_slower = false;
    const struct prof_event *note;
    for (size_t i = 0; (note = prof_profile_note(profile, i)); i++) {
        bool is_about_rate = note->code == PROF_NOTE_SLOWER_RATE;
        tell(LIMITED, is_about_rate ? "higher rates" : "recording", "%s", note->text);
        is_slower = is_slower || is_about_rate;
    }
    const struct prof_totals *totals = prof_profile_totals(profile);
    if (!is_slower && totals->cpu_ns > 0) {
        tell(OK, "higher rates",
             "perf events are allowed: asked for %d Hz, the trial got %" PRIu64 " Hz", TRIAL_HZ,
             totals->samples * NS_PER_SECOND / totals->cpu_ns);
    }
}

static void check_recording(void)
{
    char path[PATH_MAX];
    if (find_own_library(PROF_LIBRARY_FILE, path) != STATUS_DONE) {
        tell(FAILED, "recording", PROF_LIBRARY_FILE " is missing");
        return;
    }
    struct trial trial;
    const char *problem = trial_run(path, &trial);
    if (problem) {
        tell(FAILED, "recording", "%s", problem);
    } else {
        check_samples(prof_profile_totals(trial.profile));
        tell(OK, "tick rate", "%" PRIu64 " Hz; rates up to this need no perf events",
             (NS_PER_SECOND + trial.tick_ns / 2) / trial.tick_ns);
        check_notes(trial.profile);
    }
    prof_profile_free(trial.profile);
}

static void check_preloading(void)
{
    char path[PATH_MAX];
    if (find_own_library(PROF_PRELOAD_FILE, path) != STATUS_DONE) {
        tell(FAILED, "prof record", PROF_PRELOAD_FILE " is missing");
    } else if (arrange_preloading(false) != STATUS_DONE) {
        tell(FAILED, "prof record", "%s cannot be preloaded", path);
    } else {
        tell(OK, "prof record", "preloads %s", path);
    }
}

static void check_outside(void)
{
    char scope[16];
    read_small_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (perf_events_check() != 0) {
        tell(LIMITED, "from outside", "%s", failure_text());
    } else if (perf_events_reach_kernel()) {
        tell(OK, "from outside", "--pid and --outside work, with stacks for time in the kernel");
    } else if (scope[0] > '0') {
        tell(LIMITED, "from outside",
             "--pid works, but kernel.yama.ptrace_scope hides generated code and deleted "
             "libraries; run it as root for those");
    } else {
        tell(OK, "from outside",
             "--pid and --outside work; only root gets stacks for time in the kernel");
    }
}

static void check_limit(__rlimit_resource_t resource, const char *subject, const char *use)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) {
        tell(LIMITED, subject, "unknown: %s", strerror(errno));
    } else if (limit.rlim_cur == RLIM_INFINITY) {
        tell(OK, subject, "unlimited");
    } else {
        bool is_low = limit.rlim_cur < AMPLE_LIMIT;
        tell(is_low ? LIMITED : OK, subject, "%ju; %s%s", (uintmax_t)limit.rlim_cur, use,
             is_low ? ", so raise it" : "");
    }
}

static void check_waits(void)
{
    if (access("/proc/thread-self/syscall", R_OK) == 0) {
        tell(OK, "waiting threads", "/proc shows where they wait");
    } else if (is_gvisor()) {
        tell(LIMITED, "waiting threads", "gVisor does not show where they wait");
    } else {
        tell(LIMITED, "waiting threads", "/proc/thread-self/syscall: %s; --wall needs it, so %s",
             strerror(errno), "mount /proc");
    }
}

static void check_safe_reads(void)
{
    char byte = 0;
    struct iovec place = {&byte, sizeof byte};
    if (process_vm_readv(getpid(), &place, 1, &place, 1, 0) > 0) {
        tell(OK, "safe reads", "process_vm_readv is allowed");
    } else if (is_gvisor()) {
        tell(LIMITED, "safe reads", "this gVisor has no process_vm_readv");
    } else {
        tell(LIMITED, "safe reads", "process_vm_readv: %s; allow it in the seccomp filter",
             strerror(errno));
    }
}

static void check_c_library(void)
{
    const char *version = gnu_get_libc_version();
    if (strverscmp(version, "2.35") >= 0) {
        tell(OK, "C library", "glibc %s", version);
    } else {
        tell(LIMITED, "C library",
             "glibc %s; from 2.35, fewer stacks through plugins are truncated", version);
    }
}

static void check_features(void)
{
    static const struct {
        bool is_built;
        const char *name;
        const char *library;
    } features[] = {
        {PROF_HAS_LIBDW, "source lines", "libdw"},
        {PROF_HAS_LIBIBERTY, "Rust names", "libiberty"},
        {PROF_HAS_ZLIB, "gzip", "zlib"},
        {PROF_HAS_ZSTD, "zstd", "libzstd"},
        {PROF_HAS_NCURSES, "prof top screen", "ncurses"},
        {PROF_HAS_MICROHTTPD, "prof serve", "libmicrohttpd"},
    };
    for (size_t i = 0; i < sizeof features / sizeof features[0]; i++) {
        if (features[i].is_built) {
            tell(OK, features[i].name, "built with %s", features[i].library);
        } else {
            tell(LIMITED, features[i].name, "install %s with its headers, and build prof again",
                 features[i].library);
        }
    }
}

static int run_doctor(const struct invocation *invocation)
{
    if (invocation->operand_count != 0) {
        return usage_error(invocation->command, "it takes no operand, but got '%s'",
                           invocation->operands[0]);
    }
    check_recording();
    check_preloading();
    check_outside();
    check_waits();
    check_safe_reads();
    if (!is_gvisor()) { /* which reports 0, and has no limit */
        check_limit(RLIMIT_SIGPENDING, "ulimit -i", "each of a user's sampled threads needs one");
    }
    check_limit(RLIMIT_NOFILE, "ulimit -n", "each thread sampled above the tick rate needs one");
    check_c_library();
    check_features();
    return has_failed ? STATUS_FAILED : STATUS_DONE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what this machine allows, and what to do about it",
    .usage = "[OPTIONS]",
    .details =
        "It records itself for a moment, and changes nothing. Run it as the same user and in\n"
        "the same container as the program. It exits with status 1 if it cannot record.",
    .example = "prof doctor",
    .run = run_doctor,
};
