/* Forks in ways that run no handlers, and in a long chain of generations.
 * Exposes: locks that a child inherits, and address space that each generation adds to. */
#include "host.h"
#include <dlfcn.h>
#include <sys/wait.h>

enum { GENERATIONS = 12, MOST_GROWTH_PAGES = 256 };

KEEP void hot_fork_chains(void)
{
    SPIN_CPU(0.01);
}

static long mapped_pages(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    return pages;
}

static void await(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

/* Each generation has the same threads. */
static void descend(int generation, long first_pages)
{
    start_thread(stay, 0, 1 << 20);
    first_pages = generation == 2 ? mapped_pages() : first_pages;
    if (generation == GENERATIONS) {
        if (mapped_pages() - first_pages > MOST_GROWTH_PAGES * (GENERATIONS - 2)) {
            fail("%ld pages grew to %ld", first_pages, mapped_pages());
        }
        return;
    }
    pid_t child = fork();
    if (child == 0) {
        descend(generation + 1, first_pages);
        exit(0);
    }
    await(child);
}

/* Its handler runs while the library holds its lock for the fork. */
static int is_armed;

static void fork_within_fork(void)
{
    pid_t (*bare_fork)(void) = (pid_t(*)(void))dlsym(RTLD_DEFAULT, "_Fork");
    if (!is_armed || !bare_fork) {
        return;
    }
    is_armed = 0;
    pid_t child = bare_fork();
    if (child == 0) {
        pid_t grandchild = fork();
        if (grandchild == 0) {
            hot_fork_chains();
            _exit(0);
        }
        await(grandchild);
        _exit(0);
    }
    await(child);
}

/* Before any library's constructor, so that the handler runs after theirs. */
static void register_handler(void)
{
    pthread_atfork(fork_within_fork, NULL, NULL);
}
__attribute__((used,
               section(".preinit_array"))) static void (*const early)(void) = register_handler;

int main(void)
{
    hot_fork_chains();
    is_armed = 1;
    descend(0, 0);
    puts("ok ");
    return 0;
}
