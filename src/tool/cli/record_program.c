#include "cli/record_program.h"

#include "command/message.h"
#include "preload/lone_note.h"
#include "preload/program_search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int check_program(const char *name, struct judgement *judgement)
{
    char path[PATH_MAX];
    if (!program_search(AT_FDCWD, name, path, sizeof path)) {
        bool is_missing = errno == ENOENT && !strchr(name, '/');
        return fail_with("cannot run %s: %s", name,
                         is_missing ? "it is not on the PATH" : strerror(errno));
    }
    obstacles_prepare(NULL);
    *judgement = judge_file(AT_FDCWD, path);
    return STATUS_DONE;
}

void report_left_out(const char *name, struct judgement judgement, const char *hindrance)
{
    char text[JUDGEMENT_TEXT_SIZE];
    judgement_describe(judgement, name, text);
    struct settings settings = {0};
    bool is_noted = settings_read(&settings) >= 0 && lone_note_write(&settings, name, text);
    say("%s; it runs unrecorded%s%s%s", text, is_noted ? "" : ", and the log could not be told",
        hindrance ? ". It cannot be sampled from outside either: " : "",
        hindrance ? hindrance : "");
}

static int put_in_front(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    char *value;
    if (asprintf(&value, "%s%s%s", item, rest && *rest ? ":" : "", rest ? rest : "") < 0) {
        return fail_no_memory();
    }
    int result = setenv(variable, value, 1);
    free(value);
    return result == 0 ? STATUS_DONE : fail_no_memory();
}

/* LD_PRELOAD splits at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons. */
static int preload(char *library)
{
    if (!strpbrk(library, " :")) {
        return put_in_front("LD_PRELOAD", library);
    }
    if (strpbrk(library, ":;")) {
        return fail_with("the loader cannot preload %s, for the punctuation in its path; install "
                         "libprof elsewhere",
                         library);
    }
    char *slash = strrchr(library, '/');
    *slash = '\0';
    int status = put_in_front("LD_LIBRARY_PATH", library);
    return status == STATUS_DONE ? put_in_front("LD_PRELOAD", slash + 1) : status;
}

int find_own_library(const char *file, char path[PATH_MAX])
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program) &&
        !program_search(AT_FDCWD, program_invocation_name, program, sizeof program)) {
        return fail_with("cannot tell where this program is, to find %s beside it", file);
    }
    const char *slash = strrchr(program, '/');
    char expected[2 * PATH_MAX];
    snprintf(expected, sizeof expected, "%.*s" PROF_BIN_TO_LIB "/%s",
             slash ? (int)(slash - program) + 1 : 0, program, file);
    if (!realpath(expected, path)) {
        return fail_with("cannot find %s: %s; install libprof again", expected, strerror(errno));
    }
    return STATUS_DONE;
}

int arrange_preloading(bool with_heap)
{
    char library[PATH_MAX];
    if (find_own_library(PROF_PRELOAD_FILE, library) != STATUS_DONE) {
        return STATUS_FAILED;
    }
    /* By the name that launches know, and not by that of the file which it links to. */
    char front[PATH_MAX + sizeof HEAP_LIBRARY_FILE];
    snprintf(front, sizeof front, "%.*s/" HEAP_LIBRARY_FILE, (int)(strrchr(library, '/') - library),
             library);
    if (with_heap && access(front, R_OK) != 0) {
        return fail_with("cannot find %s: %s; install libprof again", front, strerror(errno));
    }
    int status = with_heap ? preload(front) : STATUS_DONE;
    status = status ? status : preload(library);
    /* AddressSanitizer would refuse to start with any library in front of its own. */
    return status == STATUS_DONE ? put_in_front("ASAN_OPTIONS", "verify_asan_link_order=0")
                                 : status;
}
