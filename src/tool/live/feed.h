/* Where `prof top` gets its events: a process, a growing log or a pipe. It never blocks. */
#ifndef PROF_LIVE_FEED_H
#define PROF_LIVE_FEED_H

#include "command/command.h"
#include "command/target.h"

#include <prof/reader.h>
#include <sys/types.h>

enum feed_kind { FEED_PROCESS, FEED_FILE, FEED_PIPE };

enum feed_state {
    FEED_CONNECTING, /* or connected, with no byte yet */
    FEED_FLOWING,
    FEED_ENDED, /* for good */
    FEED_FAILED,
};

struct feed {
    const char *source;
    const struct invocation *invocation; /* its flags and filters are for each reader */
    enum feed_kind kind;
    enum feed_state state;
    prof_reader *reader;
    struct target_problem problem; /* why it is not flowing */
    char warning[256];             /* the reader's latest, or empty */

    /* Its reader is of no more use, as when another file has taken the name: see feed_restart. */
    bool needs_restart;

    int connection;
    uint64_t retry_at_ns; /* these are by clock_now */
    uint64_t last_event_ns;
    size_t open_recordings;
    ino_t inode;
    off_t size;
};

/* Opens the one operand. Returns an exit status, having said why. Neither the feed nor the
 * invocation may move afterwards. */
int feed_open(struct feed *feed, const struct invocation *invocation);
void feed_close(struct feed *feed);

/* The next event, or NULL if there is none for now. */
const struct prof_event *feed_next(struct feed *feed);

/* Begins again with a new reader. All that the old one gave is then gone. */
void feed_restart(struct feed *feed);

bool feed_is_filtered(const struct feed *feed);

/* Whether every recording so far has ended, though more may follow. */
bool feed_is_between_recordings(const struct feed *feed);

#endif
