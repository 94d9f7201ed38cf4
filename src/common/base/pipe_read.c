#include "base/pipe_read.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void close_pipe(struct pipe_reader *pipe)
{
    own_fd_close(&pipe->exit);
    own_fd_close(&pipe->entrance);
}

static bool open_pipe(struct pipe_reader *pipe)
{
    if (own_fd_is_usable(&pipe->exit) && own_fd_is_usable(&pipe->entrance)) {
        return true;
    }
    close_pipe(pipe);
    int numbers[2];
    while (syscall(SYS_pipe2, numbers, O_CLOEXEC | O_NONBLOCK) != 0) {
        if (!own_fd_make_room()) {
            return false;
        }
    }
    pipe->exit = own_fd_identify(numbers[0]);
    pipe->entrance = own_fd_identify(numbers[1]);
    return true;
}

/* A write of at most PIPE_BUF bytes is all or nothing, so the pipe is always left empty. */
static bool read_in_page(struct memory_reader *reader, void *out, uintptr_t address, size_t size)
{
    struct pipe_reader *pipe = (struct pipe_reader *)reader;
    return open_pipe(pipe) &&
           syscall(SYS_write, pipe->entrance.number, address, size) == (long)size &&
           syscall(SYS_read, pipe->exit.number, out, size) == (long)size;
}

void pipe_reader_install(struct pipe_reader *pipe)
{
    *pipe = (struct pipe_reader){{read_in_page}, OWN_FD_NONE, OWN_FD_NONE};
    safe_read_fall_back_on(&pipe->reader);
}

void pipe_reader_remove(struct pipe_reader *pipe)
{
    safe_read_fall_back_on(NULL);
    close_pipe(pipe);
}
