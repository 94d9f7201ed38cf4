#ifndef PROF_CLI_RECORD_SOCKET_H
#define PROF_CLI_RECORD_SOCKET_H

/* Checks the argument of --listen, which may be NULL, and passes it on in the environment. Returns
 * an exit status, having said why. */
int prepare_socket(const char *path);

/* Tells the user how to watch. */
void announce_socket(const char *path);

#endif
