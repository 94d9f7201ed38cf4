/* Spares a large directory most listings, which would otherwise cost every short process as much as
 * all those before it. The latest listing's result is kept in an extended attribute of the writer's
 * home, and every claim since is added. Nothing is ever taken off, so the sum can only be too high,
 * unless another user has claimed room since. Where there are no such attributes, every claim
 * lists. All of this needs the store's lock. */
#ifndef PROF_WRITER_SEGMENT_TALLY_H
#define PROF_WRITER_SEGMENT_TALLY_H

#include "writer/segment_survey.h"

enum { TALLY_LEAST_FILES = 256 };

/* Adds the claim and returns true, if the tally is recent and has room for it. */
bool tally_grant(const struct own_fd *home, const struct store_bounds *bounds,
                 const struct store_claim *claim);

/* Must follow every listing that grants a claim. `usage` is without that claim. */
void tally_restart(const struct own_fd *home, struct usage usage, const struct store_claim *claim);

#endif
