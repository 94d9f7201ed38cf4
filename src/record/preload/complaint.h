/* The one thing that libprof ever prints: a line for when no log can tell the user that something
 * is not recorded.
 *
 * Standard error may be a file that somebody relies on, as when a parent captures it or a daemon
 * has reused the number. So the line goes only to the very file that `prof record` had as its own
 * standard error; without `prof record`, to the one that the program was loaded with. */
#ifndef PROF_PRELOAD_COMPLAINT_H
#define PROF_PRELOAD_COMPLAINT_H

/* These two are for the main thread, before main. Many programs close standard error in an exit
 * handler, and the recording ends after those. */
void complaints_prepare(void);
void complaints_outlast_exit_handlers(void);

/* Prints "libprof: process PID LACK: " and the text of the latest failure(). It never waits. */
void complain(const char *lack);

/* From now on nothing is said, and no system call is made in order to. */
void complaints_end(void);

#endif
