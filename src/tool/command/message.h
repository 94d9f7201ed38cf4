/* The program's own words, on standard error. Each is one line of inert text. */
#ifndef PROF_COMMAND_MESSAGE_H
#define PROF_COMMAND_MESSAGE_H

#include "command/command.h"

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);

/* These return STATUS_FAILED. */
__attribute__((format(printf, 1, 2))) int fail_with(const char *format, ...);
int fail_no_memory(void);
int fail_reading(void); /* with the reader's last error */

/* Points to the help of `command`, which may be NULL. Returns STATUS_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const struct command *command,
                                                      const char *format, ...);

/* A line that shows how far a long read has come. The next message or progress_clear erases it. */
void progress_show(uint64_t done_bytes, uint64_t total_bytes);
void progress_clear(void);

#endif
