/* A whole recording of one chunk, which the calling thread writes. It is for a process that has no
 * recorder running. None of this waits for the log's reader, and each call returns whether the
 * recording is written, or is not wanted. */
#ifndef PROF_PRELOAD_LONE_NOTE_H
#define PROF_PRELOAD_LONE_NOTE_H

#include "preload/settings.h"
#include "writer/encoder.h"

struct lone_recording {
    const struct log_header *header;
    const struct log_event *events;
    size_t event_count;
    uint64_t end_ns;
    enum end_reason end_reason;
};

/* The caller finds the room for an encoder. */
bool lone_recording_write(const struct settings *settings, struct encoder *encoder,
                          const struct lone_recording *recording);

/* Says that a program is left out, from a process that must get neither threads nor a signal
 * handler: `prof record` on its way to such a program, or the program itself. */
bool lone_note_write(const struct settings *settings, const char *program, const char *text);

#endif
