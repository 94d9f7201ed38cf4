/* Signals under prof record --outside. Most cases are also run without prof, which must be the
 * same.
 */
#include "stage.h"

#include <stdlib.h>
#include <sys/wait.h>

#define OUTSIDE "bin/prof record --outside"

static const char *const ways[] = {"", OUTSIDE};

struct job {
    pid_t pid; /* the one that the caller knows, which leads a group */
    pid_t command;
};

static struct job start_job(const char *way, const char *steps)
{
    pid_t pid =
        start_host("./target group exec %s sh -c 'echo $$ >pid; exec ./target %s'", way, steps);
    return (struct job){pid, (pid_t)strtol(run_ok("cat pid"), NULL, 10)};
}

enum receiver { THE_PID, THE_GROUP, THE_COMMAND };

static void send_to(struct job job, enum receiver receiver, int number)
{
    kill((pid_t[]){job.pid, -job.pid, job.command}[receiver], number);
}

/* 'X' if there is no such process. */
static char state_of(pid_t pid)
{
    const char *state = strrchr(run("cat /proc/%d/stat", pid)->out, ')');
    return (char)(state ? state[2] : 'X');
}

static pid_t parent_of(pid_t pid)
{
    return (pid_t)strtol(run_ok("sed -n s/^PPid://p /proc/%d/status", pid), NULL, 10);
}

static bool has_ended(pid_t pid)
{
    return strchr("ZX", state_of(pid)) != NULL;
}

static bool log_ends_with(const char *reason)
{
    return run("bin/prof dump prof.log | tail -1 | grep '^end.*%s'", reason)->status == 0;
}

static int await_stop(pid_t pid)
{
    int status;
    eventually(waitpid(pid, &status, WNOHANG | WUNTRACED) == pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

/* Real-time signals are queued, so each delivery counts. */
TEST(each_signal_comes_once_whether_it_is_for_the_pid_or_the_group)
{
    static const char *const steps[] = {"listen ready count", "group listen ready count"};
    for (size_t i = 0; i < COUNT_OF(ways) * COUNT_OF(steps); i++) {
        struct job job = start_job(ways[i % COUNT_OF(ways)], steps[i / COUNT_OF(ways)]);
        for (int round = 0; round < 3; round++) {
            kill(-job.pid, SIGRTMIN);
            kill(job.pid, SIGRTMIN);
            kill(-job.pid, SIGRTMIN);
        }
        sigqueue(job.pid, SIGRTMIN, (union sigval){.sival_int = 100});
        assert_int_equal(finish_process(job.pid, SIGRTMIN + 1), 109);
    }
}

TEST(death_by_a_signal_is_seen_as_such_and_the_log_is_complete_by_then)
{
    struct job job = start_job(OUTSIDE, "ready await");
    kill(-job.pid, SIGTERM);
    siginfo_t info;
    require(waitid(P_PID, (id_t)job.pid, &info, WEXITED | WNOWAIT) == 0);
    assert_int_equal(measure("prof.log")->summary.unfinished_recordings, 0);
    assert_int_equal(info.si_code, CLD_KILLED);
    assert_int_equal(finish_process(job.pid, 0), 128 + SIGTERM);
    assert_true(log_ends_with("exit"));
}

TEST(sigkill_reaches_the_command_and_the_log_is_finished_even_so)
{
    enum { TO_THE_PID, TO_THE_GROUP, WHILE_ALL_ARE_STOPPED, CASES };
    for (int each = 0; each < CASES; each++) {
        struct job job = start_job(OUTSIDE, "ready listen count");
        if (each == WHILE_ALL_ARE_STOPPED) {
            kill(-job.pid, SIGSTOP);
            await_stop(job.pid);
        }
        kill(each == TO_THE_GROUP ? -job.pid : job.pid, SIGKILL);
        assert_int_equal(finish_process(job.pid, 0), 128 + SIGKILL);
        eventually(has_ended(job.command));
        eventually(log_ends_with("exit"));
    }
}

static void stop_and_continue(const char *way, int stop, enum receiver stopped,
                              enum receiver continued)
{
    struct job job = start_job(way, "listen ready count");
    send_to(job, stopped, stop);
    assert_int_equal(await_stop(job.pid), stop);
    eventually(state_of(job.command) == 'T');
    send_to(job, continued, SIGCONT);
    eventually(state_of(job.command) == 'S' && state_of(job.pid) == 'S');
    assert_int_equal(finish_process(job.pid, SIGRTMIN + 1), 0);
}

TEST(the_job_stops_and_goes_on_as_one_whoever_is_told_to)
{
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        for (enum receiver stopped = THE_PID; stopped <= THE_COMMAND; stopped++) {
            for (enum receiver continued = THE_PID; continued <= THE_COMMAND; continued++) {
                stop_and_continue(ways[way], SIGTSTP, stopped, continued);
                if (stopped != THE_GROUP || continued != THE_COMMAND) { /* nobody runs to see it */
                    stop_and_continue(ways[way], SIGSTOP, stopped, continued);
                }
            }
        }
    }
}

TEST(a_command_that_is_killed_while_stopped_ends_the_job)
{
    struct job job = start_job(OUTSIDE, "listen ready count");
    kill(job.command, SIGSTOP);
    await_stop(job.pid);
    kill(job.command, SIGKILL);
    assert_int_equal(finish_process(job.pid, 0), 128 + SIGKILL);
}

TEST(signals_still_come_after_the_duration)
{
    struct job job = start_job(OUTSIDE " --duration 50ms", "listen ready count");
    eventually(log_ends_with("duration"));
    kill(job.pid, SIGRTMIN);
    assert_int_equal(finish_process(job.pid, SIGRTMIN + 1), 1);
}

TEST(the_command_notices_nothing_if_the_recorder_is_killed)
{
    struct job job = start_job("2>said " OUTSIDE, "listen ready await count");
    pid_t recorder = parent_of(parent_of(job.command));
    assert_int_equal(parent_of(recorder), job.pid);
    kill(recorder, SIGKILL);
    eventually(has_ended(recorder));
    run_ok("touch go");
    kill(job.pid, SIGRTMIN);
    assert_int_equal(finish_process(job.pid, SIGRTMIN + 1), 1);
    assert_contains(run_ok("cat said"), "the log is cut short, as its recorder was ended: Killed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(each_signal_comes_once_whether_it_is_for_the_pid_or_the_group),
        STAGED_TEST(death_by_a_signal_is_seen_as_such_and_the_log_is_complete_by_then),
        STAGED_TEST(sigkill_reaches_the_command_and_the_log_is_finished_even_so),
        STAGED_TEST(the_job_stops_and_goes_on_as_one_whoever_is_told_to),
        STAGED_TEST(a_command_that_is_killed_while_stopped_ends_the_job),
        STAGED_TEST(signals_still_come_after_the_duration),
        STAGED_TEST(the_command_notices_nothing_if_the_recorder_is_killed),
    };
    return cmocka_run_group_tests(tests, stage_set, scratch_leave);
}
