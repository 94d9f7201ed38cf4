#include "cli/disassembler.h"

#include "base/pool.h"
#include "command/message.h"
#include "format/format.h"
#include "text/hexadecimal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BYTES_PAST_LAST = 128,
    NOTES_WITHIN = 1 << 16, /* linkers put the build id in the first page, for core dumps */
};

/* A note's content follows its owner's name. */
static bool has_build_id(const char *path, const char *digits)
{
    static char start[NOTES_WITHIN];
    uint8_t note[sizeof "GNU" + FORMAT_MAX_BUILD_ID] = "GNU";
    size_t size = sizeof "GNU" + hexadecimal_parse(digits, note + sizeof "GNU");
    /* Paths come from the log, and merely opening a device or a pipe can have effects. */
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) {
        return false;
    }
    size_t read_size = fread(start, 1, sizeof start, file);
    fclose(file);
    return memmem(start, read_size, note, size) != NULL;
}

/* An instruction is "  1a2b:\tmov ...", and the start of a function is "0000000000001a2b <name>:".
 */
static void read_instructions(FILE *listing, uint64_t last, struct disassembly *code)
{
    char *line = NULL;
    size_t capacity = 0;
    bool has_left_function = false;
    while (getline(&line, &capacity, listing) > 0) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        has_left_function |= address > last && strncmp(rest, " <", 2) == 0;
        if (rest == line || *rest != ':' || !strchr(rest, '\t') || has_left_function) {
            continue;
        }
        rest += strspn(rest, ": \t");
        size_t size = strcspn(rest, "\n");
        code->instructions = pool_reserve(code->instructions, &code->capacity, code->count + 1,
                                          sizeof *code->instructions);
        code->instructions[code->count++] =
            (struct instruction){address, memcpy(pool_alloc(size + 1, 1), rest, size)};
    }
    free(line);
}

/* Returns 0 or an errno. */
static int spawn_into(pid_t *child, const char *const *arguments, int output)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    error = error ? error
                  : posix_spawnp(child, arguments[0], &actions, NULL,
                                 (char *const *)(uintptr_t)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int run_objdump(const char *path, uint64_t start, uint64_t last, struct disassembly *code)
{
    const char *program = getenv("OBJDUMP");
    program = program && *program ? program : "objdump";
    char from[64];
    char to[64];
    snprintf(from, sizeof from, "--start-address=0x%" PRIx64, start);
    snprintf(to, sizeof to, "--stop-address=0x%" PRIx64, last + BYTES_PAST_LAST);
    const char *arguments[] = {program, "-d", "-C", "--no-show-raw-insn", from, to, path, NULL};
    int ends[2];
    FILE *listing = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!listing) {
        return fail_with("cannot run %s: %s", program, strerror(errno));
    }
    pid_t child;
    int error = spawn_into(&child, arguments, ends[1]);
    close(ends[1]);
    read_instructions(listing, last, code);
    fclose(listing);
    if (error) {
        return fail_with("cannot run %s: %s; install binutils, or name another objdump in OBJDUMP",
                         program, strerror(error));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0
               ? STATUS_DONE
               : fail_with("%s cannot disassemble %s; OBJDUMP can name one for its CPU type",
                           program, path);
}

int disassemble(const struct invocation *invocation, const struct prof_module *module,
                uint64_t start, uint64_t last, struct disassembly *code)
{
    *code = (struct disassembly){0};
    if (!strchr(module->path, '/') || !module->build_id[0]) {
        return fail_with(
            strchr(module->path, '/')
                ? "%s has no build id to check a file against; link it with -Wl,--build-id"
                : "%s is in no file, so it cannot be disassembled",
            module->path);
    }
    /* Each directory may have it by its whole path or by its name. A debug file has no code. */
    int status = STATUS_DONE;
    for (size_t i = 0; i <= 2 * invocation->debug_dir_count && !status && !code->count; i++) {
        char typed[PATH_MAX];
        char path[PATH_MAX]; /* absolute, so that objdump cannot take it for an option */
        snprintf(typed, sizeof typed, "%s%s%s", i ? invocation->debug_dirs[(i - 1) / 2] : "",
                 i ? "/" : "", i % 2 ? module->name : module->path);
        if (realpath(typed, path) && has_build_id(path, module->build_id)) {
            status = run_objdump(path, start, last, code);
        }
    }
    if (status == STATUS_DONE && code->count == 0) {
        return fail_with("%s is gone, or is from another build than the one recorded; --debug-dir "
                         "can name a directory with a copy",
                         module->path);
    }
    return status;
}
