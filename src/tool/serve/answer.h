/* What the server says to a request, whatever carries it. */
#ifndef PROF_SERVE_ANSWER_H
#define PROF_SERVE_ANSWER_H

#include "command/command.h"

struct service {
    const struct invocation *invocation; /* its filters apply to every answer */
    const char *target;
    bool is_directory;
    unsigned max_seconds;
    const char *source_directory; /* NULL: pages hold no source lines */
};

struct request {
    const char *path;
    const char *seconds; /* or NULL */
    int client_fd;
};

struct answer {
    unsigned status;
    const char *content_type;
    char *body; /* the caller frees it */
    size_t size;
};

/* Thread-safe. May take as many seconds as were asked for. */
struct answer answer_request(const struct service *service, const struct request *request);

/* One line of plain text. */
__attribute__((format(printf, 2, 3))) struct answer answer_error(unsigned status,
                                                                 const char *format, ...);

#endif
