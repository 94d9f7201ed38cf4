/* The HTTP server. */
#ifndef PROF_SERVE_SERVER_H
#define PROF_SERVE_SERVER_H

#include "serve/answer.h"

/* Serves until SIGINT or SIGTERM. Port 0 is any free one. Returns an exit status, having said why.
 */
int server_run(const struct service *service, const char *address, unsigned port);

#endif
