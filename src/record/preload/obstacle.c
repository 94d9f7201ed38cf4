#include "preload/obstacle.h"

#include "base/own_fd.h"
#include "preload/program_image.h"
#include "preload/program_search.h"
#include "unwind/cpu.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_INTERPRETERS = 5, /* as in the kernel */
    SCRIPT_LINE_SIZE = 256,
};

static bool is_host_go;

/* The loader that the library is known to work with. */
static const char *own_loader = "";

/* Go without cgo points the thread register at data of its own, where the signal handler would look
 * for the C library's. With cgo it leaves new threads to the C library.
 *
 * A sanitizer that is part of the executable stands in front of the preloaded library, and takes
 * its calls for the program's: ThreadSanitizer crashes on them, and MemorySanitizer finds their
 * arguments uninitialised. gcc exports no name of ThreadSanitizer's own, so it is known by two
 * functions that nothing else replaces together. */
static enum obstacle obstacle_in_runtime(struct program_image *image)
{
    if (!image->has_c_start_up && program_image_is_go(image) &&
        !program_image_names(image, "pthread_create")) {
        return OBSTACLE_PURE_GO;
    }
    if (!image->needs_libraries) {
        return OBSTACLE_NO_C_LIBRARY;
    }
    if (program_image_exports(image, "pthread_cond_broadcast") &&
        program_image_exports(image, "longjmp")) {
        return OBSTACLE_THREAD_SANITIZER;
    }
    return program_image_exports(image, "__msan_init") ? OBSTACLE_MEMORY_SANITIZER : OBSTACLE_NONE;
}

/* The first module is the program. */
static int judge_first_module(struct dl_phdr_info *module, size_t size, void *judgement)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_INTERP) {
            own_loader = (const char *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        }
    }
    struct program_image image = {
        .fd = -1,
        .bias = module->dlpi_addr,
        .segments = (uintptr_t)module->dlpi_phdr,
        .segment_count = module->dlpi_phnum,
    };
    program_image_survey(&image);
    ((struct judgement *)judgement)->obstacle = obstacle_in_runtime(&image);
    /* The system's linker leaves other marks than Go's own. */
    is_host_go = program_image_exports(&image, "_cgo_topofstack") || program_image_is_go(&image);
    return 1;
}

/* Chromium, and all that is built on it, forks its sandboxed processes from one that counts its own
 * threads in /proc, and aborts unless it is alone. */
static bool is_zygote(char *const *arguments)
{
    return arguments && arguments[0] && arguments[1] && strcmp(arguments[1], "--type=zygote") == 0;
}

struct judgement obstacles_prepare(char *const *arguments)
{
    struct judgement judgement = {0};
    dl_iterate_phdr(judge_first_module, &judgement);
    return is_zygote(arguments) ? (struct judgement){OBSTACLE_ZYGOTE, false} : judgement;
}

bool obstacles_is_host_go(void)
{
    return is_host_go;
}

static bool get_status(int directory, const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, directory, path, status, 0) == 0;
}

/* Another loader brings another C library: musl, or a glibc that may lack what we were linked with.
 * Either would refuse to start the program. */
static bool is_own_loader(int directory, const char *path)
{
    struct stat theirs;
    struct stat ours;
    return strcmp(path, own_loader) == 0 ||
           (get_status(directory, path, &theirs) && get_status(AT_FDCWD, own_loader, &ours) &&
            theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

static enum obstacle obstacle_in_elf(struct program_image *image, int directory, const char *path)
{
    Elf64_Ehdr header;
    memcpy(&header, image->window, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != CPU_ELF_MACHINE) {
        return OBSTACLE_OTHER_CPU;
    }
    image->segments = header.e_phoff;
    image->segment_count = header.e_phnum;
    program_image_survey(image);
    if (image->loader_offset) {
        const char *loader = program_image_text(image, image->loader_offset);
        return loader && is_own_loader(directory, loader) ? obstacle_in_runtime(image)
                                                          : OBSTACLE_OTHER_C_LIBRARY;
    }
    /* It is static, or a loader that is run as a command. */
    if (is_own_loader(directory, path)) {
        return OBSTACLE_NONE;
    }
    if (image->has_soname || program_image_exports(image, "_dl_debug_state")) {
        return OBSTACLE_OTHER_C_LIBRARY;
    }
    return program_image_is_go(image) ? OBSTACLE_STATIC_GO : OBSTACLE_STATIC;
}

/* Whether the kernel will tell the loader to distrust the environment. `fd` may be -1. */
static bool gains_privilege(int fd, const struct stat *status)
{
    uid_t user = getuid();
    gid_t group = getgid();
    bool sets_user = status->st_mode & S_ISUID;
    bool sets_group = status->st_mode & S_ISGID && status->st_mode & S_IXGRP;
    bool has_capabilities =
        user != 0 && syscall(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0;
    struct statfs mount;
    if ((sets_user || sets_group || has_capabilities) &&
        (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
         (syscall(SYS_fstatfs, fd, &mount) == 0 && mount.f_flags & ST_NOSUID))) {
        sets_user = sets_group = has_capabilities = false;
    }
    return has_capabilities || (sets_user ? status->st_uid : geteuid()) != user ||
           (sets_group ? status->st_gid : getegid()) != group;
}

/* Returns whether the window holds the start of a script. */
static bool read_interpreter(const struct program_image *image, char path[SCRIPT_LINE_SIZE])
{
    if (image->window_size < 2 || memcmp(image->window, "#!", 2) != 0) {
        return false;
    }
    size_t size =
        (image->window_size < SCRIPT_LINE_SIZE ? image->window_size : SCRIPT_LINE_SIZE) - 2;
    memcpy(path, image->window + 2, size);
    path[size] = '\0';
    size_t blanks = strspn(path, " \t");
    memmove(path, path + blanks, size - blanks + 1);
    path[strcspn(path, " \t\n")] = '\0';
    return path[0] != '\0';
}

struct judgement judge_file(int directory, const char *path)
{
    char interpreter[SCRIPT_LINE_SIZE];
    for (int depth = 0; depth <= MOST_INTERPRETERS; depth++, path = interpreter) {
        struct stat status;
        if (!program_can_run(directory, path, &status)) {
            break;
        }
        struct program_image image = {
            .fd = (int)syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
        bool is_elf = program_image_bytes(&image, 0, sizeof(Elf64_Ehdr)) &&
                      memcmp(image.window, ELFMAG, SELFMAG) == 0;
        bool is_script = read_interpreter(&image, interpreter);
        enum obstacle obstacle = !is_script && gains_privilege(image.fd, &status)
                                     ? OBSTACLE_PRIVILEGED
                                 : is_elf ? obstacle_in_elf(&image, directory, path)
                                          : OBSTACLE_NONE;
        if (image.fd >= 0) {
            syscall(SYS_close, image.fd);
        }
        if (!is_script) {
            return (struct judgement){obstacle, depth > 0};
        }
    }
    return (struct judgement){OBSTACLE_CANNOT_RUN, false};
}

struct judgement judge_command(int directory, const char *name)
{
    size_t size = program_search_size(name);
    char *path = __builtin_alloca(size);
    return program_search(directory, name, path, size)
               ? judge_file(directory, path)
               : (struct judgement){OBSTACLE_CANNOT_RUN, false};
}

bool judgement_allows_preloading(struct judgement judgement)
{
    return judgement.obstacle <= OBSTACLE_STATIC_GO || judgement.obstacle == OBSTACLE_NO_VARIABLES;
}

static const char reasons[][80] = {
    [OBSTACLE_STATIC] = "is statically linked",
    [OBSTACLE_STATIC_GO] = "is a statically linked Go program",
    [OBSTACLE_PURE_GO] = "is a Go program built without cgo",
    [OBSTACLE_NO_C_LIBRARY] = "does not use the C library",
    [OBSTACLE_OTHER_C_LIBRARY] = "uses another C library than libprof, such as musl",
    [OBSTACLE_OTHER_CPU] = "is 32-bit, or built for another CPU type than libprof",
    [OBSTACLE_PRIVILEGED] = "runs set-user-ID, set-group-ID or with file capabilities",
    [OBSTACLE_THREAD_SANITIZER] = "has ThreadSanitizer built in",
    [OBSTACLE_MEMORY_SANITIZER] = "has MemorySanitizer built in",
    [OBSTACLE_ZYGOTE] = "is a Chromium zygote, which allows itself and its forks no other thread",
    [OBSTACLE_CONFINED] = "set a seccomp filter that forbids sampling, which ended there",
    [OBSTACLE_PID_NAMESPACE] =
        "chose a PID namespace for its children, and can start no thread since",
    [OBSTACLE_NO_VARIABLES] = "was started without libprof's environment variables",
    [OBSTACLE_NO_ROOM] = "was near its limit on processes (ulimit -u, or pids.max)",
    [OBSTACLE_GAVE_WAY] = "met its limit on processes, and recording stopped to make room",
    [OBSTACLE_BARE_FORK] = "was copied by _Fork, and the copy can have no recording until an exec",
    [OBSTACLE_LIBRARY_OUT_OF_REACH] =
        "could not read the preloaded library, as its user or in its root",
};

const char *obstacle_text(enum obstacle obstacle)
{
    return reasons[obstacle];
}

void judgement_describe(struct judgement judgement, const char *program,
                        char text[JUDGEMENT_TEXT_SIZE])
{
    static const char middle[] = " was left out: its interpreter ";
    /* Not snprintf, which takes two kilobytes of stack. The end of a long path says the most. */
    size_t room = JUDGEMENT_TEXT_SIZE - sizeof "..." - sizeof middle - sizeof *reasons;
    size_t length = strlen(program);
    char *end = stpcpy(text, length > room ? "..." : "");
    end = stpcpy(end, length > room ? program + length - room : program);
    end = stpcpy(end, judgement.is_script ? middle : " was left out: it ");
    stpcpy(end, reasons[judgement.obstacle]);
}
