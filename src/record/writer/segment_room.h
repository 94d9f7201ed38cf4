/* Keeps a store within its bounds, as segment_store.h describes. */
#ifndef PROF_WRITER_SEGMENT_ROOM_H
#define PROF_WRITER_SEGMENT_ROOM_H

#include "writer/segment_store.h"

/* With the lock: tidies segments that a crash left open, and deletes the oldest until the bounds
 * hold with the claim. Returns 0 or a negative errno; -EDQUOT if open segments have all the room.
 */
int store_make_room(struct segment_store *store, struct store_claim *claim);

/* Between two segments, while the process is still root: makes a home for the user. If that fails
 * for good, the home stays as it is. Returns 0, or -EAGAIN as store_lock does. */
int store_hand_over(struct segment_store *store, uid_t user);

#endif
