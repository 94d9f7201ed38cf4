/* prof stream: copies a running process's log to a file or a pipe. */
#include "base/clock.h"
#include "command/message.h"
#include "command/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* How long the process gets to send the rest, once it has been asked to finish. */
#define FINISH_TIMEOUT_NS (3 * NS_PER_SECOND)

static const char *seconds;
static const char *output_path;
static volatile sig_atomic_t is_interrupted;

struct copy {
    int connection;
    int out;
    uint64_t deadline_ns;
    bool is_finishing;
    bool has_data;
    sigset_t open_mask;
};

static void note_interruption(int number)
{
    (void)number;
    is_interrupted = 1;
}

/* The first interruption ends the log in good order, and a second one ends this program. */
static void catch_interruptions(sigset_t *open_mask)
{
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, NULL, open_mask);
}

/* Returns whether there is something to read. */
static bool await_data(const struct copy *copy)
{
    sigset_t interruptions;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigprocmask(SIG_BLOCK, &interruptions, NULL);
    uint64_t now_ns = clock_now();
    bool is_due = now_ns >= copy->deadline_ns || (is_interrupted && !copy->is_finishing);
    struct timespec timeout = timespec_of_ns(is_due ? 0 : copy->deadline_ns - now_ns);
    struct pollfd entry = {.fd = copy->connection, .events = POLLIN};
    int ready =
        ppoll(&entry, 1, copy->deadline_ns == NEVER && !is_due ? NULL : &timeout, &copy->open_mask);
    sigprocmask(SIG_SETMASK, &copy->open_mask, NULL);
    return ready > 0;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (written < 0 && errno != EINTR) {
            return false;
        } else if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return true;
}

static int copy_log(struct copy *copy)
{
    for (;;) {
        if (!copy->is_finishing && (is_interrupted || clock_now() >= copy->deadline_ns)) {
            target_finish(copy->connection);
            copy->is_finishing = true;
            copy->deadline_ns = clock_now() + FINISH_TIMEOUT_NS;
        }
        if (!await_data(copy)) {
            if (copy->is_finishing && clock_now() >= copy->deadline_ns) {
                return fail_with("the process does not answer, so the log is cut short; is it "
                                 "stopped?");
            }
            continue;
        }
        char bytes[64 * 1024];
        ssize_t size = read(copy->connection, bytes, sizeof bytes);
        if (size <= 0) {
            return copy->has_data ? STATUS_DONE : fail_with("%s", target_refusal);
        }
        copy->has_data = true;
        if (!write_all(copy->out, bytes, (size_t)size)) {
            return errno == EPIPE ? STATUS_DONE
                                  : fail_with("cannot write the log: %s", strerror(errno));
        }
    }
}

static int parse_seconds(const struct invocation *invocation, uint64_t *duration_ns)
{
    char with_unit[64];
    snprintf(with_unit, sizeof with_unit, "%ss", seconds);
    bool is_bare = seconds[strspn(seconds, "0123456789.")] == '\0';
    return command_parse_duration(invocation, "--seconds", is_bare ? with_unit : seconds, 1,
                                  INT64_MAX, duration_ns);
}

/* The file is written in place, so that it can be followed and survives a kill. */
static int copy_to_file(struct copy *copy)
{
    copy->out = open(output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (copy->out < 0) {
        return fail_with("cannot write %s: %s", output_path, strerror(errno));
    }
    int status = copy_log(copy);
    if (close(copy->out) != 0 && status == STATUS_DONE) {
        return fail_with("cannot write %s: %s", output_path, strerror(errno));
    }
    return status;
}

static int run_stream(const struct invocation *invocation)
{
    if (invocation->operand_count != 1) {
        return usage_error(invocation->command, "name one process, by its pid or its socket");
    }
    uint64_t duration_ns = 0;
    int status = seconds ? parse_seconds(invocation, &duration_ns) : STATUS_DONE;
    if (status != STATUS_DONE) {
        return status;
    }
    bool is_to_file = output_path && strcmp(output_path, "-") != 0;
    if (!is_to_file && isatty(STDOUT_FILENO)) {
        return fail_with("a log is binary: send it to a file or a pipe, or use `prof top`");
    }
    struct target_problem problem;
    struct copy copy = {.out = STDOUT_FILENO};
    catch_interruptions(&copy.open_mask);
    copy.connection = target_connect_or_sample(invocation->operands[0], &problem);
    if (copy.connection < 0) {
        return fail_with("%s", problem.text);
    }
    copy.deadline_ns = seconds ? clock_now() + duration_ns : NEVER;
    status = is_to_file ? copy_to_file(&copy) : copy_log(&copy);
    close(copy.connection);
    return status;
}

const struct command stream_command = {
    .name = "stream",
    .summary = "save or pipe the log of a running process",
    .usage = "[OPTIONS] PID|SOCKET",
    .details =
        "The log holds CPU time, and waiting time if the process listens: see prof_listen and\n"
        "'prof record --listen'. It ends with the process, after --seconds, or at Ctrl-C.",
    .example = "prof stream --seconds 10 4242 > ten.log\n"
               "ssh box prof stream 4242 | prof top -",
    .options =
        (const struct command_option[]){
            {"seconds", 0, "N", "stop after this long", &seconds, NULL},
            {"output", 'o', "LOG", "write to LOG instead of standard output", &output_path, NULL},
            {0},
        },
    .run = run_stream,
};
