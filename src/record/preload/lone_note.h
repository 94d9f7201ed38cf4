/* Says in the log that a program is left out, from a process that has no recording and must get
 * neither threads nor a signal handler: `prof record` on its way to such a program, or the program
 * itself. The note is a recording of its own, of one chunk, which the calling thread writes. */
#ifndef PROF_PRELOAD_LONE_NOTE_H
#define PROF_PRELOAD_LONE_NOTE_H

#include "preload/settings.h"

/* It never waits for the log's reader. Returns whether the note is written, or is not wanted. */
bool lone_note_write(const struct settings *settings, const char *program, const char *text);

#endif
