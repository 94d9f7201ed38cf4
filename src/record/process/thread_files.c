#include "process/thread_files.h"

#include "base/number_map.h"
#include "process/proc_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KEPT_FOR_SPEED = 16,
    KEPT_AS_ROOT = 512,
    LIMIT_PARTS =
        4, /* each kind takes only one part of the descriptors that the collector may have */
};

static const char *const names[THREAD_FILE_KINDS] = {"syscall", "schedstat"};

/* From a thread's id to its descriptor plus 1. They are the collector's own, as those numbers are.
 */
static _Thread_local struct number_map kept[THREAD_FILE_KINDS];

static int kept_number(pid_t tid, enum thread_file kind)
{
    return (int)number_map_get(&kept[kind], (uint64_t)tid) - 1;
}

static void keep(pid_t tid, enum thread_file kind, size_t most)
{
    struct rlimit limit;
    if (kept_number(tid, kind) >= 0 || kept[kind].count >= most || !own_table_is_private() ||
        getrlimit(RLIMIT_NOFILE, &limit) != 0 || kept[kind].count >= limit.rlim_cur / LIMIT_PARTS) {
        return;
    }
    struct own_fd file = proc_open_thread_file(tid, names[kind]);
    if (file.number >= 0 &&
        !number_map_put(&kept[kind], (uint64_t)tid, (uint64_t)file.number + 1)) {
        own_fd_close(&file);
    }
}

static void let_go(pid_t tid, enum thread_file kind)
{
    if (kept_number(tid, kind) < 0) {
        return;
    }
    syscall(SYS_close, kept_number(tid, kind));
    number_map_remove(&kept[kind], (uint64_t)tid);
    if (kept[kind].count == 0) {
        number_map_clear(&kept[kind]);
    }
}

void thread_files_keep(pid_t tid)
{
    keep(tid, THREAD_FILE_SYSCALL, KEPT_AS_ROOT);
}

void thread_files_close(pid_t tid)
{
    let_go(tid, THREAD_FILE_SYSCALL);
    let_go(tid, THREAD_FILE_SCHEDSTAT);
}

size_t thread_file_read(pid_t tid, enum thread_file kind, char *text, size_t capacity)
{
    if (kept_number(tid, kind) < 0) {
        keep(tid, kind,
             kind == THREAD_FILE_SYSCALL && geteuid() == 0 ? KEPT_AS_ROOT : KEPT_FOR_SPEED);
    }
    int number = kept_number(tid, kind);
    long size = number < 0 ? 0 : syscall(SYS_pread64, number, text, capacity - 1, 0);
    if (size > 0) {
        text[size] = '\0';
        return (size_t)size;
    }
    let_go(tid, kind); /* it may be that of an earlier thread with the same id */
    return proc_read_thread_file(tid, names[kind], text, capacity);
}
