#include "cli/record_program.h"

#include "command/message.h"
#include "unwind/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_INTERPRETERS = 4 };

static bool is_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    return access(path, X_OK) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/')) {
        snprintf(path, PATH_MAX, "%s", name);
        return is_runnable(path);
    }
    const char *directory = getenv("PATH");
    directory = directory ? directory : "/bin:/usr/bin";
    for (;; directory++) {
        int length = (int)strcspn(directory, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, directory, length ? "/" : "", name);
        if (is_runnable(path)) {
            return true;
        }
        directory += length;
        if (!*directory) {
            errno = ENOENT;
            return false;
        }
    }
}

/* The loader has no interpreter either, but unlike a static program it has a soname. */
static bool has_soname(int fd, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry;
    for (size_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (pread(fd, &entry, sizeof entry, (off_t)(dynamic->p_offset + at)) != sizeof entry) {
            return false;
        }
        if (entry.d_tag == DT_SONAME) {
            return true;
        }
    }
    return false;
}

static bool uses_loader(int fd, const Elf64_Ehdr *header)
{
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, offset) == sizeof segment &&
            (segment.p_type == PT_INTERP ||
             (segment.p_type == PT_DYNAMIC && has_soname(fd, &segment)))) {
            return true;
        }
    }
    return false;
}

static int check_elf(int fd, const char *path, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != CPU_ELF_MACHINE) {
        return fail_with("%s is built for another CPU type than this libprof", path);
    }
    if (!uses_loader(fd, header)) {
        return fail_with("%s is statically linked, so libprof cannot be preloaded into it; link it "
                         "dynamically",
                         path);
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                    (status.st_mode & S_ISGID && status.st_gid != getgid()))) {
        return fail_with(
            "%s is set-user-ID or set-group-ID, so the loader will not preload libprof "
            "into it; record a plain copy",
            path);
    }
    return STATUS_DONE;
}

/* If the file is a script, `path` becomes its interpreter's; otherwise it becomes empty. */
static int check_file(char path[PATH_MAX])
{
    union {
        Elf64_Ehdr header;
        char text[256];
    } start = {.text = ""};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, &start, sizeof start - 1) > 0;
    int status = STATUS_DONE;
    if (is_read && memcmp(start.text, ELFMAG, SELFMAG) == 0) {
        status = check_elf(fd, path, &start.header);
    }
    path[0] = '\0';
    if (is_read && strncmp(start.text, "#!", 2) == 0) {
        const char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
        snprintf(path, PATH_MAX, "%.*s", (int)strcspn(interpreter, " \t\n"), interpreter);
    }
    if (fd >= 0) {
        close(fd);
    }
    return status;
}

int check_program(const char *name)
{
    char path[PATH_MAX];
    if (!find_program(name, path)) {
        bool is_missing = errno == ENOENT && !strchr(name, '/');
        return fail_with("cannot run %s: %s", name,
                         is_missing ? "it is not on the PATH" : strerror(errno));
    }
    int status = STATUS_DONE;
    for (int i = 0; i < MOST_INTERPRETERS && path[0] && status == STATUS_DONE; i++) {
        status = check_file(path);
    }
    return status;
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
    *strrchr(library, '/') = '\0';
    int status = put_in_front("LD_LIBRARY_PATH", library);
    return status == STATUS_DONE ? put_in_front("LD_PRELOAD", PROF_PRELOAD_FILE) : status;
}

int find_own_library(const char *file, char path[PATH_MAX])
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program) && !(find_program(program_invocation_name, program))) {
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

int arrange_preloading(void)
{
    char library[PATH_MAX];
    if (find_own_library(PROF_PRELOAD_FILE, library) != STATUS_DONE) {
        return STATUS_FAILED;
    }
    int status = preload(library);
    /* AddressSanitizer would refuse to start with any library in front of its own. */
    return status == STATUS_DONE ? put_in_front("ASAN_OPTIONS", "verify_asan_link_order=0")
                                 : status;
}
