/* The part of `prof record` that is about directories and limits. */
#ifndef PROF_CLI_RECORD_DIRECTORY_H
#define PROF_CLI_RECORD_DIRECTORY_H

#include "command/command.h"
#include "preload/continuous.h"

/* Both return an exit status, having said why. `directory` may be NULL. */
int parse_continuous(const struct command *command, const char *const texts[SETTING_COUNT],
                     const char *directory, struct continuous *parsed);
int pass_on_continuous(const char *const texts[SETTING_COUNT]);
int prepare_directory(const char *directory);

#endif
