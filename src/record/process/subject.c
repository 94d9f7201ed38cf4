#include "process/subject.h"

#include "base/safe_read.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static pid_t other_tid;

void subject_select(pid_t tid)
{
    other_tid = tid;
}

size_t subject_read_some(void *out, uintptr_t address, size_t size)
{
    if (!other_tid) {
        return safe_read_some(out, address, size);
    }
    struct iovec local = {out, size};
    struct iovec remote = {(void *)address, size};
    long copied = syscall(SYS_process_vm_readv, other_tid, &local, 1, &remote, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}
