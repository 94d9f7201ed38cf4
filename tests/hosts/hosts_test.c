/* Runs every host in each way of recording it. With an argument N, it runs N times under `prof
 * record` for each rate and user, N times each linked, with --wall and as a child. A second
 * argument is a pattern for the hosts' names. */
#include "base/gvisor.h"
#include "signal_frame.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

enum trait {
    WHOLE_STACKS = 1 << 0,
    /* What a linked library cannot sample, or only in part. */
    LINKED_UNSAMPLED = 1 << 1,
    /* The host does things that a sanitizer cannot live with, whether profiled or not. */
    NO_SANITIZER = 1 << 2,
    /* It neglects a linked host's duties. */
    NEVER_LINKED = 1 << 3,
    /* Its hot function is in the kernel, which some kernels cannot sample. */
    HOT_IN_KERNEL = 1 << 4,
    /* It leaves 6 KB of its stacks free, which meets a linked host's duty on most systems. */
    LEAVES_6_KB = 1 << 5,
};

struct host {
    const char *name;
    const char *hot;   /* a pattern for the stacks of its hot function; NULL: by its name */
    const char *never; /* a pattern that no stack may match */
    unsigned traits;
    unsigned linked_loss; /* the reason that a linked library must give */
};

/* Only on aarch64, and only in a recent glibc, does a coroutine's stack have a root. The smallest
 * stack there has 128 KB, of which a sample copies half while the rules are still unknown. */
#ifdef __aarch64__
#define COROUTINE_ROOT "*"
#define WHOLE_SMALL_STACKS 0
#else
#define COROUTINE_ROOT "?truncated?"
#define WHOLE_SMALL_STACKS WHOLE_STACKS
#endif

static const struct host hosts[] = {
    {.name = "abrupt_exit", .traits = WHOLE_STACKS},
    {.name = "bad_unwind_data",
     .hot = "*;main;call_spinner;hot_frame_pointer",
     .never = "*never_a_caller*"},
    {.name = "bare_altstack", .traits = WHOLE_STACKS | NO_SANITIZER},
    {.name = "blocked_signals",
     .traits = WHOLE_STACKS | LINKED_UNSAMPLED,
     .linked_loss = PROF_LOSS_SIGNAL_BLOCKED},
    {.name = "close_all_fds", .traits = WHOLE_STACKS},
    {.name = "coroutines",
     .traits = NO_SANITIZER,
     .hot = COROUTINE_ROOT ";run_coroutine;hot_coroutines",
     .never = "*;*;run_coroutine;hot_coroutines"},
    {.name = "cxx_throw"},
    {.name = "daemonize", .traits = WHOLE_STACKS | LINKED_UNSAMPLED},
    {.name = "deep_recursion", .hot = "?truncated?;descend;*;descend;hot_deep_recursion"},
    {.name = "dlopen_storm",
     .hot = "*;worker;run_plugin;hot_plugin_?",
     .never = "?truncated?*hot_plugin_?"},
    {.name = "exec_self", .traits = LINKED_UNSAMPLED},
    {.name = "exit_in_handler", .traits = NO_SANITIZER},
    {.name = "fork_exec", .traits = NO_SANITIZER},
    {.name = "fork_own_allocator", .traits = NO_SANITIZER},
    {.name = "freed_altstack", .traits = WHOLE_STACKS | NO_SANITIZER},
    {.name = "full_stack", .traits = NEVER_LINKED | NO_SANITIZER},
    {.name = "jemalloc_storm", .hot = "*hot_malloc_storm*", .traits = NO_SANITIZER},
    {.name = "jit_code", .traits = NO_SANITIZER, .never = "*hot_jit_code;*unknown*"},
    {.name = "jump_from_handler", .traits = NO_SANITIZER},
    {.name = "keeps_errno", .traits = WHOLE_STACKS},
    {.name = "known_split", .traits = WHOLE_STACKS},
    {.name = "loader_locks", .traits = WHOLE_STACKS},
    {.name = "longjmp_alloca", .traits = WHOLE_STACKS | NO_SANITIZER},
    {.name = "main_exits_first", .traits = WHOLE_STACKS},
    {.name = "malloc_storm", .traits = NO_SANITIZER},
    {.name = "many_threads", .traits = NO_SANITIZER},
    {.name = "masked_event_loop",
     .traits = LINKED_UNSAMPLED,
     .linked_loss = PROF_LOSS_SIGNAL_BLOCKED},
    {.name = "no_eintr", .traits = WHOLE_STACKS},
    {.name = "own_sigprof", .traits = WHOLE_STACKS},
    {.name = "own_sigurg", .traits = LINKED_UNSAMPLED, .linked_loss = PROF_LOSS_HANDLER_REPLACED},
    {.name = "reset_signals", .traits = WHOLE_STACKS},
    {.name = "setgid_past_handler", .traits = NO_SANITIZER},
    {.name = "slow_exit", .traits = WHOLE_STACKS},
    {.name = "small_altstack", .traits = NO_SANITIZER},
    {.name = "small_stack",
     .traits = WHOLE_SMALL_STACKS | NO_SANITIZER | LEAVES_6_KB,
     .hot = "*;*;worker;*hot_small_stack*"},
    {.name = "small_stack_calls",
     .traits = WHOLE_SMALL_STACKS | NO_SANITIZER | LEAVES_6_KB,
     .hot = "*;*;worker;*hot_small_stack_calls*"},
    {.name = "syscall_heavy",
     .traits = WHOLE_STACKS | HOT_IN_KERNEL,
     .hot = "*;main;hot_kernel;*pread*"},
    {.name = "thread_churn", .traits = LINKED_UNSAMPLED, .linked_loss = PROF_LOSS_NOT_COVERED},
    {.name = "unused_altstack", .traits = WHOLE_STACKS | NO_SANITIZER},
    {.name = "vdso_calls", .traits = WHOLE_STACKS, .hot = "*;main;hot_vdso_calls;*"},
    {.name = "wakeups_by_urg", .traits = WHOLE_STACKS | NEVER_LINKED | NO_SANITIZER},
};

static const char *const not_on_gvisor[][2] = {
    {"blocked_signals", "does not show which signals a thread blocks"},
    {"daemonize", "has no subreapers"},
    {"many_threads", "is too slow for 2,000 threads"},
    {"no_eintr", "has timers that cause EINTR"},
    {"own_sigprof", "drops ticks of the host's own timer on a busy machine"},
    {"wakeups_by_urg", "has timers that cause EINTR"},
};

struct way {
    bool is_linked;
    int hz;
    bool is_unprivileged;
    bool is_wall;
    bool is_child; /* of the command, so that it starts cold */
};

static int repeats;

static int set_up(void **state)
{
    int result = scratch_enter(state);
    run_ok("cp -a " TEST_BINARY_DIR "/hosts/programs hosts");
    copy_programs_here();
    return result;
}

/* Returns the CPU time that it was given. */
static double run_host(const struct host *host, struct way way, double seconds)
{
    const char *user = way.is_unprivileged ? without_privilege() : "";
    unlink("host.log");
    const struct command_result *result;
    if (way.is_linked) {
        result = run("HOST_LOG=$PWD/host.log HOST_HZ=%d LD_LIBRARY_PATH=$PWD/%s timeout 60 %s "
                     "hosts/%s-linked %g",
                     way.hz, PROF_LIBDIR, user, host->name, seconds);
    } else {
        result = run("timeout 60 %s bin/prof record --hz %d %s -o host.log -- %s hosts/%s %g 2>&1",
                     user, way.hz, way.is_wall ? "--wall --heap-interval 16K --listen auto" : "",
                     way.is_child ? "sh -c '\"$@\"; exit' sh" : "", host->name, seconds);
    }
    if (result->status != 0) {
        fail_msg("status %d at %d Hz%s:\n%s%s", result->status, way.hz,
                 way.is_linked  ? ", linked"
                 : way.is_child ? ", as a child"
                                : "",
                 result->out, result->err);
    }
    assert_contains(result->out, "ok ");
    assert_lacks(result->out, "FAIL");
    assert_lacks(result->out, "libprof:");
    return result->cpu_seconds;
}

static void assert_nothing_untrue(const struct measured *log, const struct host *host,
                                  struct way way)
{
    assert_int_equal(log->summary.damaged_bytes, 0);
    if (!way.is_linked) {
        assert_int_equal(log->summary.warnings, 0);
    }
    if (!way.is_linked || host->linked_loss != PROF_LOSS_SIGNAL_BLOCKED) {
        assert_int_equal(log->totals.loss_ns[PROF_LOSS_SIGNAL_BLOCKED], 0);
    }
    if (way.is_linked && host->linked_loss) {
        assert_has_no_stack("*ppoll*");
    }
    if (host->never) {
        assert_has_no_stack(host->never);
    }
    if (host->traits & WHOLE_STACKS) {
        char truncated[128];
        snprintf(truncated, sizeof truncated, "?truncated?*hot_%s*", host->name);
        assert_has_no_stack(truncated);
    }
    /* A frame with no unwind data of its own must never be given its caller's caller. */
    assert_has_no_stack("*;main;hot_no_data*");
}

/* A host runs for a time on the wall's clock. If a busy machine denies it a core for that time, it
 * may do too little to be sampled; only then does it get a longer run. Under gVisor that cannot be
 * told, as CPU time includes waits for a core, and system calls can leave the hot function a few
 * percent of it. Under an emulator, where time is dear, the first run is a short one. */
static void try_way(const struct host *host, struct way way)
{
    if (way.is_linked && host->traits & NEVER_LINKED) {
        return;
    }
    if (way.is_linked && host->traits & LEAVES_6_KB && is_gvisor() &&
        signal_frame_size() > 5 << 10) {
        skip_because("gVisor's signal frames on this CPU are too large for it to be linked");
    }
    char by_name[128];
    snprintf(by_name, sizeof by_name, "*hot_%s*", host->name);
    const char *hot = host->hot ? host->hot : by_name;
    bool needs_stack = !(way.is_linked && host->traits & LINKED_UNSAMPLED);
    bool needs_loss = way.is_linked && host->linked_loss;
    bool lacks_loss = false;
    for (int tenths = getenv("TEST_IS_EMULATED") ? 1 : 4; tenths <= 64; tenths *= 2) {
        double seconds = tenths / 10.0;
        bool had_a_core = run_host(host, way, seconds) > 0.9 * seconds;
        const struct measured *log = measure("host.log");
        assert_nothing_untrue(log, host, way);
        if (host->traits & HOT_IN_KERNEL && log->totals.loss_ns[PROF_LOSS_IN_KERNEL]) {
            assert_contains(log->notes, "time in system calls");
            return;
        }
        lacks_loss = needs_loss && log->totals.loss_ns[host->linked_loss] == 0;
        bool had_time = had_a_core && tenths >= 4 && !is_gvisor();
        if (had_time || !(lacks_loss || (needs_stack && seconds_in(hot) == 0))) {
            break;
        }
    }
    assert_false(lacks_loss);
    if (needs_stack) {
        assert_has_stack(hot);
    }
}

static void host_is_unharmed_and_profiled(void **state)
{
    const struct host *host = *state;
    char path[128];
    snprintf(path, sizeof path, "hosts/%s", host->name);
    if (IS_SANITIZED && host->traits & NO_SANITIZER) {
        skip_because("the host cannot live with a sanitizer");
    }
    for (size_t i = 0; is_gvisor() && i < COUNT_OF(not_on_gvisor); i++) {
        if (strcmp(host->name, not_on_gvisor[i][0]) == 0) {
            skip_because("gVisor %s", not_on_gvisor[i][1]);
        }
    }
    if (access(path, X_OK) != 0) {
        skip_because("the host was not built, for want of a library");
    }
    if (repeats == 0) {
        try_way(host, (struct way){.hz = 250});
        try_way(host, (struct way){.hz = 250, .is_unprivileged = true, .is_child = true});
        try_way(host, (struct way){.hz = 5000, .is_unprivileged = true, .is_wall = true});
        try_way(host, (struct way){.is_linked = true, .hz = 1000});
    }
    for (int i = 0; i < 4 * repeats; i++) {
        try_way(host, (struct way){false, i % 2 ? 5000 : 250, i / 2 % 2});
    }
    for (int i = 0; i < repeats; i++) {
        try_way(host, (struct way){true, i % 2 ? 5000 : 250, i / 2 % 2});
        try_way(host, (struct way){false, i % 2 ? 5000 : 250, i / 2 % 2, .is_wall = true});
        try_way(host, (struct way){false, 250, i % 2, .is_child = true});
    }
}

int main(int argc, char **argv)
{
    repeats = argc > 1 ? atoi(argv[1]) : 0;
    struct CMUnitTest tests[COUNT_OF(hosts)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (argc < 3 || fnmatch(argv[2], hosts[i].name, 0) == 0) {
            tests[count++] = (struct CMUnitTest){.name = hosts[i].name,
                                                 .test_func = host_is_unharmed_and_profiled,
                                                 .initial_state = (void *)&hosts[i]};
        }
    }
    return _cmocka_run_group_tests("hosts", tests, count, set_up, scratch_leave);
}
