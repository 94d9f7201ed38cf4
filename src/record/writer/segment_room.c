#include "writer/segment_room.h"

#include "writer/segment_tally.h"
#include "writer/user_directory.h"

#include <errno.h>
#include <unistd.h>

/* Of a large directory, one part in this many more is deleted, for the tally to hand out. */
enum { SPARE_PARTS = 64 };

/* Returns whether it deleted all that the survey lists, so that another may find more. */
static bool delete_oldest(struct survey *survey, uint64_t more_bytes, uint64_t more_files)
{
    if (survey->all.files >= TALLY_LEAST_FILES) {
        more_bytes += survey->bounds.max_bytes / SPARE_PARTS;
        more_files += survey->bounds.max_files / SPARE_PARTS;
    }
    size_t deleted = 0;
    for (size_t i = 0; !usage_fits(&survey->all, &survey->bounds, more_bytes, more_files); i++) {
        if (i == survey->oldest_count) {
            return deleted > 0;
        }
        deleted += survey_delete(survey, &survey->oldest[i]);
    }
    return false;
}

static int make_room_within(struct survey *survey, struct store_claim *claim)
{
    uint64_t more_files = claim->new_name != NULL;
    do {
        int result = survey_take(survey, claim->new_name);
        if (result != 0) {
            return result;
        }
        /* Nothing is deleted for a claim that would fail all the same. */
        if (!usage_fits(&survey->fixed, &survey->bounds, claim->least_bytes, more_files)) {
            return -EDQUOT;
        }
        if (!usage_fits(&survey->fixed, &survey->bounds, claim->bytes, more_files)) {
            claim->bytes = claim->least_bytes;
        }
    } while (delete_oldest(survey, claim->bytes, more_files));
    return usage_fits(&survey->all, &survey->bounds, claim->bytes, more_files) ? 0 : -EDQUOT;
}

static struct store_bounds half_of(struct store_bounds bounds)
{
    bounds.max_bytes /= 2;
    bounds.max_files /= 2;
    return bounds;
}

/* A user cannot delete the segments of others, so root does, as far as it can. */
static void leave_half_to(const struct segment_store *store, uid_t user, struct store_claim claim)
{
    struct survey survey = {.store = store, .bounds = half_of(store->bounds), .left_out = user};
    make_room_within(&survey, &claim);
}

int store_make_room(struct segment_store *store, struct store_claim *claim)
{
    struct store_bounds bounds =
        store->directory.number >= 0 ? store->bounds : half_of(store->bounds);
    if (claim->bytes && tally_grant(store_home(store), &bounds, claim)) {
        return 0;
    }
    struct survey survey = {.store = store, .bounds = bounds};
    int result = make_room_within(&survey, claim);
    if (result != 0) {
        return result;
    }
    if (survey.writing_user && geteuid() == 0) {
        leave_half_to(store, survey.writing_user, *claim);
    }
    tally_restart(store_home(store), survey.all, claim);
    return 0;
}

int store_hand_over(struct segment_store *store, uid_t user)
{
    int result = store_lock(store);
    if (result != 0) {
        return result == -EAGAIN ? result : 0;
    }
    int directory = store->directory.number;
    bool needs_home = !directory_is_writable_by(directory, user);
    if (needs_home) {
        user_directory_make(directory, user);
    }
    struct own_fd home = user_directory_open(directory, user);
    if (home.number >= 0) {
        leave_half_to(store, user, (struct store_claim){0});
    }
    store_unlock(store);
    user_directory_confine(&home);
    if (home.number >= 0 || !needs_home) {
        store_set_home(store, home, user);
    }
    return 0;
}
