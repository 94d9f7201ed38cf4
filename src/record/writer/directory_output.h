/* An output to a directory of segments, written by a thread of its own.
 *
 * The recorder decides where segments end. It announces a boundary, and then has the encoder end
 * the segment; a last chunk with no boundary ends the recording. The thread reports back what it
 * alone can see: requests left in the directory, and segments that it could not keep. */
#ifndef PROF_WRITER_DIRECTORY_OUTPUT_H
#define PROF_WRITER_DIRECTORY_OUTPUT_H

#include "writer/output.h"
#include "writer/segment_store.h"

#include <prof/prof.h>

/* Times are by clock_now. */
struct segment_boundary {
    uint64_t end_ns;
    uint64_t next_start_ns; /* earlier than the end, as samples are still on their way */
    bool is_discarded;      /* the segment that ends here is deleted, not finished */
    uid_t next_user;        /* if not 0, the segments that follow go to this user's directory */
};

struct directory_status {
    uint64_t boundaries_passed;
    bool has_request;
    uint64_t polled_at_ns; /* requests from before this have been seen */
    bool needs_switch;     /* the open segment takes nothing more */
    /* If the cause (an errno) is not 0, data from this span could not be kept. */
    int dropped_cause;
    uint64_t dropped_from_ns;
    uint64_t dropped_to_ns;
};

void directory_options_fill_defaults(struct prof_directory_options *options);

/* `user_fd` is the user's subdirectory, if the process has inherited that; or -1. `status_wakeup`
 * is sent when the status calls for action. Returns 0 or a failure(). */
int directory_output_open(const char *path, int user_fd, const struct store_bounds *bounds,
                          struct wakeup *status_wakeup, struct output **out);

/* Returns false if the thread is too far behind to take one now. */
bool directory_output_announce(struct output *output, const struct segment_boundary *boundary);

/* Has the thread poll for a request now, and send a wake-up when it has. */
void directory_output_poll_now(struct output *output);

/* Requests and dropped spans are given once. */
struct directory_status directory_output_take_status(struct output *output);

/* What the log should say about a dropped span. */
struct log_event directory_status_note(const struct directory_status *status);

uint64_t directory_output_boundaries_passed(struct output *output);

#endif
