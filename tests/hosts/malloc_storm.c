/* Threads allocate, check and free blocks of all sizes, while the main thread forks.
 * Exposes: handlers that allocate, and locks taken in the wrong order around fork. */
#include "host.h"
#include <sys/wait.h>

enum { KEPT = 64 };

static double deadline;

KEEP void hot_malloc_storm(unsigned char **blocks, uint64_t *random)
{
    for (int i = 0; i < KEPT; i++) {
        CHECK(!blocks[i] || blocks[i][0] == i);
        free(blocks[i]);
        blocks[i] = malloc(1 + next_random(random) % (i % 16 ? 512 : 300000));
        CHECK(blocks[i]);
        blocks[i][0] = (unsigned char)i;
    }
}

static void *worker(void *index)
{
    uint64_t random = 0x9e3779b97f4a7c15 + (uintptr_t)index;
    unsigned char *blocks[KEPT] = {0};
    while (now() < deadline) {
        hot_malloc_storm(blocks, &random);
    }
    for (int i = 0; i < KEPT; i++) {
        free(blocks[i]);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    pthread_t threads[] = {start_thread(worker, 0, 0), start_thread(worker, 1, 0)};
    int forks = 0;
    for (; now() < deadline; forks++) {
        pid_t child = fork();
        if (child == 0) {
            _exit(malloc(100) == NULL);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        usleep(5000);
    }
    for (int i = 0; i < COUNT(threads); i++) {
        join_thread(threads[i]);
    }
    printf("ok %d forks\n", forks);
    return 0;
}
