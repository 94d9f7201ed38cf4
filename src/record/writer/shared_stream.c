#include "writer/shared_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The bytes that are locked. They lie far from any that a host would lock. */
enum lock_byte {
    BYTE_OF_WRITER = 0x70726f66,
    BYTE_OF_NEXT_WRITER = BYTE_OF_WRITER + 2, /* so that a busy writer cannot starve another */
    BYTE_OF_STUCK_MARK = BYTE_OF_WRITER + 4,
};

enum { SHARED_TABLE_LOCKS = 16 };

/* Record locks do not tell apart the writers of a process whose threads all have one table. These
 * do. Each has the pid of its holder, so that it is free in a forked child. Relaxed: they guard no
 * memory. */
static _Atomic pid_t shared_table_locks[SHARED_TABLE_LOCKS];

/* Returns false only if somebody else has it. */
static bool set_lock(const struct own_fd *stream, int command, short type, enum lock_byte byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return !own_fd_is_usable(stream) || syscall(SYS_fcntl, stream->number, command, &lock) == 0 ||
           errno != EAGAIN;
}

/* Returns the holder before. */
static pid_t set_shared_table_lock(const struct own_fd *stream, pid_t holder)
{
    _Atomic pid_t *lock = &shared_table_locks[stream->inode % SHARED_TABLE_LOCKS];
    return own_table_is_private() ? 0
                                  : atomic_exchange_explicit(lock, holder, memory_order_relaxed);
}

enum turn turn_try(const struct own_fd *stream)
{
    pid_t pid = getpid();
    if (set_shared_table_lock(stream, pid) == pid) {
        return TURN_AWAITED;
    }
    if (!set_lock(stream, F_SETLK, F_WRLCK, BYTE_OF_NEXT_WRITER) ||
        !set_lock(stream, F_SETLK, F_WRLCK, BYTE_OF_WRITER)) {
        set_shared_table_lock(stream, 0);
        return TURN_AWAITED;
    }
    set_lock(stream, F_SETLK, F_UNLCK, BYTE_OF_NEXT_WRITER);
    return TURN_HELD;
}

enum turn turn_end(const struct own_fd *stream, enum turn turn)
{
    if (turn == TURN_HELD) {
        set_lock(stream, F_SETLK, F_UNLCK, BYTE_OF_WRITER);
        set_shared_table_lock(stream, 0);
    } else if (turn == TURN_AWAITED) {
        set_lock(stream, F_SETLK, F_UNLCK, BYTE_OF_NEXT_WRITER);
    }
    return TURN_NONE;
}

void stream_mark_stuck(const struct own_fd *stream, bool is_stuck)
{
    set_lock(stream, F_OFD_SETLK, is_stuck ? F_WRLCK : F_UNLCK, BYTE_OF_STUCK_MARK);
}

bool stream_is_marked_stuck(const struct own_fd *stream)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = BYTE_OF_STUCK_MARK, .l_len = 1};
    return own_fd_is_usable(stream) && syscall(SYS_fcntl, stream->number, F_GETLK, &lock) == 0 &&
           lock.l_type != F_UNLCK;
}
