#include "writer/segment_tally.h"

#include "base/clock.h"
#include "base/hash.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ATTRIBUTE "user.prof.tally"

/* A listing also tidies up, so there still is one whenever it would take a small part of the time.
 */
#define LIFETIME_PER_FILE_NS (100 * NS_PER_US)

enum { RECENT_NAMES = 16 };

struct tally {
    struct usage usage;
    uint64_t listed_at_ns;               /* Unix time */
    uint32_t recent_names[RECENT_NAMES]; /* hashes, the newest first */
};

static uint32_t hash_of(const struct segment_name *name)
{
    uint64_t seed = hash_number(name->pid) + name->number;
    return (uint32_t)hash_bytes(seed, name->start, sizeof name->start);
}

static bool read_tally(const struct own_fd *home, struct tally *tally)
{
    return syscall(SYS_fgetxattr, home->number, ATTRIBUTE, tally, sizeof *tally) == sizeof *tally;
}

static bool add_and_write(const struct own_fd *home, struct tally *tally,
                          const struct store_claim *claim)
{
    tally->usage.bytes += claim->bytes;
    if (claim->new_name) {
        tally->usage.files++;
        memmove(tally->recent_names + 1, tally->recent_names,
                (RECENT_NAMES - 1) * sizeof *tally->recent_names);
        tally->recent_names[0] = hash_of(claim->new_name);
    }
    return syscall(SYS_fsetxattr, home->number, ATTRIBUTE, tally, sizeof *tally, 0) == 0;
}

static bool may_be_taken(const struct tally *tally, const struct segment_name *name)
{
    for (size_t i = 0; name && i < RECENT_NAMES; i++) {
        if (tally->recent_names[i] == hash_of(name)) {
            return true;
        }
    }
    return false;
}

bool tally_grant(const struct own_fd *home, const struct store_bounds *bounds,
                 const struct store_claim *claim)
{
    struct tally tally = {0};
    return read_tally(home, &tally) &&
           clock_read(CLOCK_REALTIME) - tally.listed_at_ns <
               tally.usage.files * LIFETIME_PER_FILE_NS &&
           usage_fits(&tally.usage, bounds, claim->bytes, claim->new_name != NULL) &&
           !may_be_taken(&tally, claim->new_name) && add_and_write(home, &tally, claim);
}

void tally_restart(const struct own_fd *home, struct usage usage, const struct store_claim *claim)
{
    struct tally tally = {0};
    bool was_there = read_tally(home, &tally);
    tally.usage = usage;
    tally.listed_at_ns = clock_read(CLOCK_REALTIME);
    /* In a sticky directory, other users could claim room but not say so. */
    struct stat status;
    bool is_kept = usage.files >= TALLY_LEAST_FILES && own_fstat(home->number, &status) == 0 &&
                   !(status.st_mode & S_ISVTX) && add_and_write(home, &tally, claim);
    if (was_there && !is_kept) {
        syscall(SYS_fremovexattr, home->number, ATTRIBUTE);
    }
}
