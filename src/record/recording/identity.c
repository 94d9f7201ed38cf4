#include "recording/identity.h"

#include "base/clock.h"
#include "base/hash.h"
#include "recording/state.h"
#include "recording/title.h"
#include "sampler/context.h"
#include "sampler/timers.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static char command[LOG_COMMAND_SIZE];

void identity_set_command(char *const *arguments)
{
    title_watch(program_invocation_name);
    size_t length = (size_t)snprintf(command, sizeof command, "%s", program_invocation_short_name);
    for (size_t i = 1; arguments && arguments[0] && arguments[i] && length < sizeof command; i++) {
        length += (size_t)snprintf(command + length, sizeof command - length, " %s", arguments[i]);
    }
}

static uint64_t new_process_key(void)
{
    uint64_t key;
    if (syscall(SYS_getrandom, &key, sizeof key, GRND_NONBLOCK) == sizeof key) {
        return key;
    }
    /* With address randomisation, this differs even between twins that start together. */
    uint64_t facts[] = {clock_now(), clock_read(CLOCK_REALTIME), (uint64_t)getpid(),
                        (uintptr_t)&key};
    return hash_bytes(0, facts, sizeof facts);
}

void identity_fill_header(struct log_header *header, const struct prof_options *options,
                          uint64_t handle)
{
    header->hz = options->hz;
    header->max_depth = options->max_depth;
    header->flags = HEADER_MODES | (options->flags & PROF_WALL ? HEADER_WALL : 0) |
                    (options->flags & PROF_HEAP ? HEADER_HEAP : 0) |
                    (options->flags & PROF_SPANS ? HEADER_SPANS : 0) |
                    (options->flags & PROF_THIS_THREAD ? HEADER_CHOSEN_THREADS : 0);
    if (options->name) {
        memcpy(header->name, options->name, name_length(options->name));
    }
    if (!recorder.process_key) {
        recorder.process_key = new_process_key();
    }
    header->process_key = recorder.process_key;
    header->recording_id = hash_number(recorder.process_key + handle);
    header->pid = (uint32_t)getpid();
    header->parent_pid = (uint32_t)getppid();
    header->tick_ns = tick_ns();
    header->machine = CPU_ELF_MACHINE;
    memcpy(header->command, command, sizeof command);
    memcpy(header->title, title_text(), strlen(title_text()));
}
