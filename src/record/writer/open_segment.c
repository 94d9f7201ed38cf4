#include "writer/open_segment.h"

#include "writer/segment_files.h"
#include "writer/segment_room.h"
#include "writer/segment_survey.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Each claim lists the directory, so claims double; but others need their share of the room. */
    FIRST_CLAIM = 32 * 1024,
    CLAIMS_PER_BOUND = 64,
};

/* Relaxed: it only has to differ. It goes on in a forked child, whose pid differs. */
static _Atomic uint64_t last_number;

void open_segment_begin(struct open_segment *segment, struct segment_store *store,
                        uint64_t start_ns)
{
    *segment = (struct open_segment){.store = store, .file = OWN_FD_NONE};
    segment->name.pid = (uint64_t)getpid();
    segment->name.number = atomic_fetch_add_explicit(&last_number, 1, memory_order_relaxed) + 1;
    segment_stamp(segment->name.start, start_ns + store->unix_offset_ns);
}

static int create_file(struct open_segment *segment)
{
    char name[SEGMENT_NAME_SIZE];
    segment_name_format(&segment->name, name);
    const struct segment_store *store = segment->store;
    segment->file = segment_open(store_home(store), name, O_WRONLY | O_CREAT | O_EXCL);
    if (segment->file.number < 0) {
        return -errno;
    }
    if (store->user && geteuid() == 0) { /* so that the user can read it, and later delete it */
        syscall(SYS_fchown, segment->file.number, store->user, (gid_t)-1);
    }
    return 0;
}

static int claim_room(struct open_segment *segment, uint64_t needed_size)
{
    bool is_new = segment->file.number < 0;
    uint64_t step = is_new ? FIRST_CLAIM : segment->claimed_size;
    uint64_t share = segment->store->bounds.max_bytes / CLAIMS_PER_BOUND;
    step = in_whole_blocks(step < share ? step : share);
    uint64_t least = in_whole_blocks(needed_size) - segment->claimed_size;
    struct store_claim claim = {is_new ? &segment->name : NULL, least, step > least ? step : least};

    int result = store_lock(segment->store);
    if (result != 0) {
        return result;
    }
    result = store_make_room(segment->store, &claim);
    if (result == 0 && is_new) {
        result = create_file(segment);
    }
    if (result == 0) {
        result = segment_claim(segment->file.number, segment->claimed_size + claim.bytes);
    }
    if (result == 0) {
        segment->claimed_size += claim.bytes;
    } else if (is_new) {
        open_segment_discard(segment); /* with no claim, others would take it for abandoned */
    }
    store_unlock(segment->store);
    return result;
}

long open_segment_write(struct open_segment *segment, const uint8_t *bytes, size_t size)
{
    uint64_t end = segment->size + size;
    int result = end > segment->claimed_size ? claim_room(segment, end) : 0;
    if (result != 0) {
        return result;
    }
    if (!own_fd_is_usable(&segment->file)) {
        return -EBADF;
    }
    long written = syscall(SYS_write, segment->file.number, bytes, size);
    if (written < 0) {
        return -errno;
    }
    segment->size += (uint64_t)written;
    if (segment->size == end) {
        segment->whole_size = end;
    }
    return written;
}

bool open_segment_is_gone(const struct open_segment *segment)
{
    if (segment->file.number < 0) {
        return false;
    }
    char name[SEGMENT_NAME_SIZE];
    segment_name_format(&segment->name, name);
    struct stat status;
    if (fstatat(store_home(segment->store)->number, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return errno != EACCES;
    }
    return !own_fd_is_usable(&segment->file) || !own_fd_is_file(&segment->file, &status);
}

int open_segment_finish(struct open_segment *segment, uint64_t end_ns)
{
    if (segment->file.number < 0) {
        return 0;
    }
    struct segment_store *store = segment->store;
    int result = store_lock(store);
    if (result != 0) {
        return result;
    }
    result = open_segment_is_gone(segment)
                 ? -ENOENT
                 : segment_finish(store_home(store), segment->file.number, &segment->name,
                                  segment->whole_size, end_ns + store->unix_offset_ns);
    store_unlock(store);
    if (result == 0) {
        own_fd_close(&segment->file);
    }
    return result;
}

void open_segment_discard(struct open_segment *segment)
{
    if (segment->file.number >= 0 && !open_segment_is_gone(segment)) {
        char name[SEGMENT_NAME_SIZE];
        segment_name_format(&segment->name, name);
        segment_delete(store_home(segment->store), name);
    }
    own_fd_close(&segment->file);
}
