/* Reads memory that may not be mapped by passing it through a pipe, for one of the library's own
 * threads where process_vm_readv is refused. */
#ifndef PROF_BASE_PIPE_READ_H
#define PROF_BASE_PIPE_READ_H

#include "base/own_fd.h"
#include "base/safe_read.h"

struct pipe_reader {
    struct memory_reader reader;
    struct own_fd exit;
    struct own_fd entrance;
};

/* Between these, the calling thread's safe reads cannot fault. The pipe is made when needed. */
void pipe_reader_install(struct pipe_reader *pipe);
void pipe_reader_remove(struct pipe_reader *pipe);

#endif
