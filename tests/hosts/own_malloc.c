/* Has an allocator of its own, which only the main thread may call. It starts and ends
 * recordings of each kind. Exposes: a profiler's threads in the host's allocator. */
#include "host.h"
#include <fcntl.h>
#include <prof/prof.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *block);

static _Atomic int foreign_calls;

static void note_caller(void)
{
    foreign_calls += gettid() != getpid();
}

void *malloc(size_t size)
{
    note_caller();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    note_caller();
    return __libc_calloc(count, size);
}

void free(void *block)
{
    if (block) {
        note_caller();
    }
    __libc_free(block);
}

static void await_no_threads(void)
{
    for (struct stat status; stat("/proc/self/task", &status) == 0 && status.st_nlink > 3;) {
        usleep(10000);
    }
}

static void watch_once(void)
{
    int viewer = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, "own_malloc.sock"};
    CHECK(connect(viewer, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(read(viewer, &(char){0}, 1) == 1);
    close(viewer);
}

int main(void)
{
    int log = open("/dev/null", O_WRONLY);
    for (int round = 0; round < 2; round++) { /* the second starts its writer late */
        CHECK(prof_enable(log, NULL) == 0);
        SPIN_CPU(0.05);
        CHECK(prof_flush() == 0 && prof_disable(log) == 0);
    }
    await_no_threads();
    prof_recording *recording;
    CHECK(prof_listen("own_malloc.sock", NULL, &recording) == 0);
    watch_once();
    CHECK(prof_stop(recording) == 0);
    CHECK(prof_start_directory("own_malloc.segments", NULL, NULL, &recording) == 0);
    SPIN_CPU(0.05);
    CHECK(prof_rotate(recording) == 0 && prof_stop(recording) == 0);
    await_no_threads();
    if (foreign_calls) {
        fail("%d calls of the allocator from other threads", foreign_calls);
    }
    puts("ok ");
    return 0;
}
