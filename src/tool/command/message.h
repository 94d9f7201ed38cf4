/* The program's own words, on standard error. Each is one line of inert text. */
#ifndef PROF_COMMAND_MESSAGE_H
#define PROF_COMMAND_MESSAGE_H

#include "command/command.h"

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
#define warn_user(...) say("warning: " __VA_ARGS__)

static inline int status_failed(void)
{
    return STATUS_FAILED;
}

/* These give the exit status. */
#define fail_with(...) (say(__VA_ARGS__), status_failed())
#define fail_no_memory() fail_with("out of memory")
#define fail_reading() fail_with("%s", prof_reader_last_error())
#define usage_error(command, ...) (say(__VA_ARGS__), point_to_help(command))

/* `command` may be NULL. Returns STATUS_USAGE. */
int point_to_help(const struct command *command);

/* A line that shows how far long work has come. The next message or progress_clear erases it. */
void progress_show(uint64_t done_bytes, uint64_t total_bytes);
__attribute__((format(printf, 1, 2))) void progress_say(const char *format, ...);
void progress_clear(void);

#endif
