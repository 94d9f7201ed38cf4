/* prof serve: answers HTTP requests for profiles of a live process or a directory. */
#include "command/input.h"
#include "command/message.h"
#include "command/target.h"
#include "serve/server.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { HIGHEST_PORT = 65535, HIGHEST_MAX_SECONDS = 24 * 60 * 60 };

static const char *port_text = "6060";
static const char *address = "127.0.0.1";
static const char *max_seconds_text = "300";
static const char *source_directory;

static int check_reading_options(const struct invocation *invocation)
{
    prof_reader *trial;
    int status = input_check_source_directory(source_directory);
    return status ? status : input_new_in_pool(invocation, 0, &trial);
}

static int find_target(struct service *service)
{
    const char *target = service->target;
    struct stat file;
    bool exists = stat(target, &file) == 0;
    service->is_directory = exists && S_ISDIR(file.st_mode);
    int error = errno;
    if (!exists && target_is_gone(target)) {
        return fail_with("there is no process %s", target);
    }
    if (service->is_directory || target_is_live(target)) {
        return STATUS_DONE;
    }
    if (!exists) {
        return fail_with("cannot serve %s: %s", target, strerror(error));
    }
    return fail_with("%s is no directory or socket; for a log, use prof export or prof view",
                     target);
}

static int run_serve(const struct invocation *invocation)
{
    if (invocation->operand_count != 1) {
        return usage_error(invocation->command, "name one PID, socket or directory");
    }
    unsigned long port = 0;
    unsigned long max_seconds = 0;
    int status = command_parse_number(invocation, "--port", port_text, 0, HIGHEST_PORT, &port);
    if (status == STATUS_DONE) {
        status = command_parse_number(invocation, "--max-seconds", max_seconds_text, 1,
                                      HIGHEST_MAX_SECONDS, &max_seconds);
    }
    if (status == STATUS_DONE) {
        status = check_reading_options(invocation);
    }
    struct service service = {
        .invocation = invocation,
        .target = invocation->operands[0],
        .max_seconds = (unsigned)max_seconds,
        .source_directory = source_directory,
    };
    if (status == STATUS_DONE) {
        status = find_target(&service);
    }
    return status == STATUS_DONE ? server_run(&service, address, (unsigned)port) : status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "answer pprof scrapers and browsers over HTTP",
    .usage = "[OPTIONS] [FILTERS] PID|SOCKET|DIR",
    .details = "  /debug/pprof/profile?seconds=N   CPU time, in pprof's format\n"
               "  /debug/pprof/wall?seconds=N      elapsed time, in pprof's format\n"
               "  /debug/pprof/heap?seconds=N      live memory, in pprof's format\n"
               "  /debug/pprof/allocs?seconds=N    the same, opening on what was allocated\n"
               "  /?seconds=N                      the HTML view\n\n"
               "A process is watched for the next N seconds; a directory gives its last N.",
    .example = "prof serve --port 6060 /var/lib/my-service/profiles\n"
               "go tool pprof 'http://localhost:6060/debug/pprof/profile?seconds=10'",
    .options =
        (const struct command_option[]){
            {"port", 'p', "N", "6060 by default; 0 takes any free one", &port_text, NULL},
            {"bind", 0, "ADDRESS", "127.0.0.1 by default; there is no authentication", &address,
             NULL},
            {"max-seconds", 0, "N", "the most that a request may ask for; 300 by default",
             &max_seconds_text, NULL},
            {"source-dir", 0, "DIR", "put source lines into the page, from here first",
             &source_directory, NULL},
            {0},
        },
    .reads_logs = true,
    .chooses_time = true,
    .run = run_serve,
};
