/* Makes the log for `prof record`, and tells the command's environment where it is. */
#ifndef PROF_CLI_RECORD_LOG_H
#define PROF_CLI_RECORD_LOG_H

/* `path` may be "-". Returns an exit status, having said why. */
int prepare_log(const char *path);

/* The same for a log that `prof` writes itself. For "-" it gives standard output. */
struct stat;
int open_log(const char *path, int *fd, struct stat *status);

#endif
