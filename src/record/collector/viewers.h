/* The viewers of one socket, each with an ordinary recording. For that socket's thread alone. */
#ifndef PROF_COLLECTOR_VIEWERS_H
#define PROF_COLLECTOR_VIEWERS_H

#include "format/socket_place.h"
#include "recording/recording.h"
#include "writer/viewer_output.h"

#include <poll.h>

struct viewer {
    struct viewer_output *output;
    struct recording *recording;
    bool has_left;
};

struct viewers {
    struct viewer list[MAX_VIEWERS];
    size_t count; /* changes only under the recorder's lock, so others may read it there */
};

/* These need the recorder's lock, and let go of it meanwhile. */

/* Takes over the connection, and closes it if it cannot be served. */
void viewers_add(struct viewers *viewers, struct own_fd connection,
                 const struct prof_options *options);
void viewers_remove_departed(struct viewers *viewers);
void viewers_remove_all(struct viewers *viewers, enum end_reason reason);

/* These need no lock. */

/* Fills in an entry for each viewer. */
void viewers_prepare_poll(const struct viewers *viewers, struct pollfd *entries);

/* Sends what is queued. Returns whether any viewer has left. */
bool viewers_pump(struct viewers *viewers, const struct pollfd *polled);

bool connection_has_hung_up(const struct own_fd *connection);

#endif
