/* Descriptors of the library's threads.
 *
 * Each such thread has a descriptor table of its own, which the host can neither close nor run out
 * of numbers because of. Where the kernel refuses that, the table is shared, and a descriptor is
 * used or closed only while it still names the file that it was opened on. */
#ifndef PROF_BASE_OWN_FD_H
#define PROF_BASE_OWN_FD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct own_fd {
    int number; /* -1: not open */
    dev_t device;
    ino_t inode;
};

#define OWN_FD_NONE ((struct own_fd){.number = -1})

/* Gives the calling thread a table that holds only `kept` (-1: nothing), if the kernel allows. */
void own_table_create(int kept);

bool own_table_is_private(void);

/* Like fstat, but unseen by tools that watch the C library and assume a single table. */
int own_fstat(int number, struct stat *status);

/* Notes which file `number` names now. If it names none, the result is not open. */
struct own_fd own_fd_identify(int number);

/* Tells how the calling thread can close a descriptor that it can do without. That function returns
 * whether it has. */
void own_fd_on_shortage(bool (*spare_one)(void));

/* After a call has failed: whether that was for lack of a number, and one is free now. */
bool own_fd_make_room(void);

/* Whether closing it would give a number that can be used again. The limit may have been lowered.
 */
bool own_fd_is_within_limit(const struct own_fd *fd);

/* These open with O_CLOEXEC, and create no file that others can write. On failure errno says why.
 */
struct own_fd own_fd_open(const char *path, int flags);
struct own_fd own_fd_open_at(int directory, const char *path, int flags);

/* Whether it is open, and was opened on that file. */
static inline bool own_fd_is_file(const struct own_fd *fd, const struct stat *status)
{
    return fd->number >= 0 && fd->device == status->st_dev && fd->inode == status->st_ino;
}

/* Whether the number still names the same file. This always asks the kernel. */
bool own_fd_names_same_file(const struct own_fd *fd);

/* The same, but free with a private table. */
bool own_fd_is_usable(const struct own_fd *fd);

void own_fd_close(struct own_fd *fd);

/* Like poll. Where that fails, as it does once the host has set its limit on descriptors to 0, this
 * sleeps for the whole time, and returns -1. */
struct pollfd;
int own_poll(struct pollfd *entries, size_t count, uint64_t timeout_ns);

/* Reads the start of a small file as text. Returns its length, or 0 if that failed. */
size_t read_small_file(const char *path, char *text, size_t capacity);

#endif
