#include "process/syscall_files.h"

#include "base/number_map.h"
#include "process/proc_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_KEPT = 512,
    LIMIT_PARTS = 4, /* they take only one part of the descriptors that the collector may have */
};

/* From a thread's id to its descriptor plus 1. It is the collector's own, as those numbers are. */
static _Thread_local struct number_map kept;

static int kept_number(pid_t tid)
{
    return (int)number_map_get(&kept, (uint64_t)tid) - 1;
}

void syscall_file_keep(pid_t tid)
{
    struct rlimit limit;
    if (kept_number(tid) >= 0 || kept.count >= MOST_KEPT || !own_table_is_private() ||
        getrlimit(RLIMIT_NOFILE, &limit) != 0 || kept.count >= limit.rlim_cur / LIMIT_PARTS) {
        return;
    }
    struct own_fd file = proc_open_thread_file(tid, "syscall");
    if (file.number >= 0 && !number_map_put(&kept, (uint64_t)tid, (uint64_t)file.number + 1)) {
        own_fd_close(&file);
    }
}

void syscall_file_close(pid_t tid)
{
    if (kept_number(tid) < 0) {
        return;
    }
    syscall(SYS_close, kept_number(tid));
    number_map_remove(&kept, (uint64_t)tid);
    if (kept.count == 0) {
        number_map_clear(&kept);
    }
}

size_t syscall_file_read(pid_t tid, char *text, size_t capacity)
{
    if (kept_number(tid) < 0 && geteuid() == 0) {
        syscall_file_keep(tid);
    }
    int number = kept_number(tid);
    long size = number < 0 ? 0 : syscall(SYS_pread64, number, text, capacity - 1, 0);
    if (size > 0) {
        text[size] = '\0';
        return (size_t)size;
    }
    syscall_file_close(tid); /* it may be that of an earlier thread with the same id */
    return proc_read_thread_file(tid, "syscall", text, capacity);
}
