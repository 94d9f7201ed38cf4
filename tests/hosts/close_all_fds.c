/* Closes every descriptor above 2, opens its own files, and checks them as the last act of exit.
 * Exposes: reads, writes and closes through a descriptor number that now belongs to the host. */
#include "host.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { FILES = 256, OFFSET = 8 };

static const char text[] = "this file belongs to the host alone";
static struct file {
    int fd, flags;
    ino_t inode;
} files[FILES];
static double seconds;
static pthread_barrier_t gate;

KEEP void hot_close_all_fds(double share)
{
    SPIN_UNTIL(now() + share * seconds);
}

/* Starts before the descriptors are closed and ends after their numbers are reused. */
static void *worker(void *unused)
{
    hot_close_all_fds(0.2);
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    hot_close_all_fds(0.4);
    return unused;
}

static void create(struct file *file)
{
    struct stat status;
    CHECK((file->fd = memfd_create("host", 0)) >= 0);
    CHECK(write(file->fd, text, sizeof text) == sizeof text);
    CHECK(lseek(file->fd, OFFSET, SEEK_SET) == OFFSET);
    CHECK(fstat(file->fd, &status) == 0);
    file->inode = status.st_ino;
    file->flags = fcntl(file->fd, F_GETFL);
}

static const char *damage(const struct file *file)
{
    struct stat status;
    char content[sizeof text + 1];
    if (fstat(file->fd, &status) != 0 || status.st_ino != file->inode) {
        return "closed";
    }
    if (pread(file->fd, content, sizeof content, 0) != sizeof text ||
        memcmp(content, text, sizeof text) != 0) {
        return "written to";
    }
    if (lseek(file->fd, 0, SEEK_CUR) != OFFSET) {
        return "read from";
    }
    return fcntl(file->fd, F_GETFL) != file->flags ? "given new flags" : NULL;
}

static void check_files(int status, void *unused)
{
    (void)unused;
    if (status != 0) {
        return;
    }
    int damaged = 0;
    for (int i = 0; i < FILES; i++) {
        const char *what = damage(&files[i]);
        if (what) {
            dprintf(STDOUT_FILENO, "FAIL descriptor %d was %s by someone else\n", files[i].fd,
                    what);
            damaged++;
        }
    }
    if (damaged) {
        _exit(1);
    }
    printf("ok %d files untouched\n", FILES);
}

/* Exit handlers run in reverse, so one added before any library starts runs after all have ended.
 */
static void add_check(void)
{
    CHECK(on_exit(check_files, NULL) == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = add_check;

int main(int argc, char **argv)
{
    seconds = duration(argc, argv);
    CHECK(pthread_barrier_init(&gate, NULL, 2) == 0);
    pthread_t thread = start_thread(worker, 0, 0);
    pthread_barrier_wait(&gate);
    for (int fd = 3; fd < 1024; fd++) {
        close(fd);
    }
    for (int i = 0; i < FILES; i++) {
        create(&files[i]);
    }
    pthread_barrier_wait(&gate);
    hot_close_all_fds(0.8);
    join_thread(thread);
    return 0;
}
