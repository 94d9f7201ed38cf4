/* A child that does one thing soon after it starts: brief WAY [NUMBER]. */
#include "hosts/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

KEEP static void hot_brief(double milliseconds)
{
    SPIN_CPU(milliseconds / 1000);
}

static void leave_no_descriptor(void)
{
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
}

/* The program's RUNPATH has the plugin, and the preloaded library's has not. */
static void load_plugin(void)
{
    void *plugin = dlopen("plugin_a.so", RTLD_NOW);
    CHECK(plugin && dlclose(plugin) == 0);
}

static void fork_and_load(void)
{
    pid_t child = fork();
    if (child == 0) {
        load_plugin();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* A loader that has yet to load the unwinder might have been copied in the middle of that. */
static int check_loader(void *unused)
{
    (void)unused;
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PATH_MAX] = "";
    while (!strstr(line, "libunwind")) {
        CHECK(fgets(line, sizeof line, maps));
    }
    load_plugin();
    exit(0);
}

static void fork_without_handlers(int kind)
{
    static _Alignas(16) char stack[256 * 1024];
    pid_t told = 0;
    pid_t child;
    if (kind == 0) {
        child =
            clone(check_loader, stack + sizeof stack, SIGCHLD | CLONE_PARENT_SETTID, NULL, &told);
        CHECK(told == child);
#if __GLIBC_PREREQ(2, 34)
    } else if (kind == 1) {
        child = _Fork();
#endif
    } else {
        child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    }
    if (child == 0) {
        check_loader(NULL);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Returns whether there is room under the limit. */
static bool limit_address_space(int kind)
{
    struct rlimit limit = {60 << 20, 60 << 20};
    CHECK((kind == 0   ? setrlimit(RLIMIT_AS, &limit)
           : kind == 1 ? syscall(SYS_setrlimit, RLIMIT_AS, &limit)
                       : syscall(SYS_prlimit64, 0, RLIMIT_AS, &limit, NULL)) == 0);
    return mmap(NULL, 8 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

/* Wakes at about the time when the recording is being started, and does what could disturb that or
 * be disturbed. */
static void race(int number)
{
    int lowest = dup(0);
    close(lowest);
    usleep(89000 + (unsigned)number * 40);
    for (int i = 0; i < 200; i++) {
        CHECK(dup(0) == lowest && close(lowest) == 0);
    }
    if (number % 4 == 0) {
        fork_and_load();
    } else if (number % 4 == 1) {
        load_plugin();
    } else if (number % 4 == 2) {
        execl("/bin/true", "true", NULL);
    }
}

static void close_in_own_table(bool by_range)
{
    enum { UNSHARING = 2 };
    int ends[2];
    CHECK(pipe(ends) == 0);
    int (*close_some)(unsigned, unsigned, int);
    *(void **)&close_some = dlsym(RTLD_DEFAULT, "close_range");
    int result = by_range ? close_some((unsigned)ends[1], (unsigned)ends[1], UNSHARING)
                          : unshare(CLONE_FILES);
    CHECK(result == 0 || errno == EPERM || errno == ENOSYS); /* as in some containers */
    if (result != 0 || !by_range) {
        close(ends[1]);
    }
    CHECK(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 30000) == 1);
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    int number = argc > 2 ? atoi(argv[2]) : 0;
    if (strcmp(way, "race") == 0) {
        race(number);
        return 0;
    }
    if (strcmp(way, "space") == 0) {
        if (!limit_address_space(number)) {
            _exit(1);
        }
        hot_brief(100);
    } else if (strcmp(way, "unshare") == 0) {
        CHECK(rename("prof.log", "away.log") == 0);
        CHECK(unshare(CLONE_VM) == 0 || errno != EINVAL); /* which means other threads */
        CHECK(rename("away.log", "prof.log") == 0);
    } else if (strcmp(way, "own-table") == 0 || strcmp(way, "own-range") == 0) {
        hot_brief(number);
        close_in_own_table(strcmp(way, "own-range") == 0);
        number = 100;
    } else if (strcmp(way, "clone") == 0) {
        fork_without_handlers(number);
    } else if (strcmp(way, "limit") == 0) {
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    } else if (strcmp(way, "full") == 0) {
        leave_no_descriptor();
    } else if (strcmp(way, "failed-exec") == 0) {
        CHECK(execl("/", "/", NULL) == -1 && errno == EACCES);
    } else if (strcmp(way, "sleep") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        pause();
    }
    hot_brief(number);
    return 0;
}
