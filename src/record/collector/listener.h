/* Listens for viewers. Each socket has one thread, which accepts its viewers and writes to them. A
 * listener is no recording, so while it has no viewer the collector does not run for it. */
#ifndef PROF_COLLECTOR_LISTENER_H
#define PROF_COLLECTOR_LISTENER_H

#include "format/format.h"

#include <prof/prof.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Whether that file is the socket of one of this process's listeners. */
bool listener_has_socket_file(const struct stat *status);

/* The rest need the recorder's lock. */

/* Returns 0 or a failure(). */
int listener_create(const char *path, const struct prof_options *options, prof_recording **out);

bool listener_has_handle(const prof_recording *handle);

/* Removes the socket and waits, without the lock, until the viewers' recordings have ended. It
 * never waits for a viewer, and needs hardly any stack. Returns false if the handle is no
 * listener's. */
bool listener_stop(const prof_recording *handle, enum end_reason reason);

/* The same for all. Their handles stay valid, for a host that stops them in a later exit handler.
 */
void listeners_exit(void);

#endif
