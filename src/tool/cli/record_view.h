/* prof record --view. */
#ifndef PROF_CLI_RECORD_VIEW_H
#define PROF_CLI_RECORD_VIEW_H

/* Has `prof view LOG` run when this process ends, whatever it has become by then. Returns an exit
 * status, having said why. */
int view_at_exit(const char *log);

/* For when the command could not be run. Does nothing unless view_at_exit was called. */
void view_at_exit_cancel(void);

#endif
