/* Decides when a recording in a directory switches segments, and what it does when its consumer
 * stays away. Needs the recorder's lock. */
#ifndef PROF_RECORDER_SEGMENTS_H
#define PROF_RECORDER_SEGMENTS_H

#include <prof/prof.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct recording;

/* All zeros for a recording that has no segments. Times are by clock_now. */
struct segments {
    bool is_used;
    struct prof_directory_options options; /* with the defaults filled in */

    uint64_t switches;
    uint64_t began_ns; /* of the open segment */
    uint64_t began_at_bytes;
    uint64_t drained_ns; /* every sample from before this has been delivered */

    bool is_requested; /* and the switch is not made yet */
    uid_t next_user;   /* if not 0, a switch to this user's directory is due */
    uint32_t signals_seen;
    uint64_t requested_ns;
    uint64_t poll_asked_ns; /* when a last poll for a request was asked for; or 0 */
    bool is_overdue;
    uint64_t missing_since_ns; /* while overdue: since when data is discarded, or not recorded */
};

void segments_begin(struct segments *segments, const struct prof_directory_options *options);

/* Switches by size. */
void segments_after_event(struct recording *recording);

/* States what is missing and has not been stated yet. */
void segments_before_end(struct recording *recording);

/* For the collector, once every sample from before `drained_ns` has been delivered. */
void segments_tend(uint64_t drained_ns);

#endif
