/* Where a host listens by default, which a viewer must be able to work out from its pid alone. So
 * it depends on no environment variable: a service and its user's shell seldom share those. */
#ifndef PROF_FORMAT_SOCKET_PLACE_H
#define PROF_FORMAT_SOCKET_PLACE_H

/* These take the effective user id as unsigned, and then the pid. */
#define SOCKET_DIRECTORY_FORMAT "/tmp/libprof-%u"
#define SOCKET_PATH_FORMAT SOCKET_DIRECTORY_FORMAT "/%d.sock"

/* Stands for that place in `prof record --listen` and in the environment. */
#define SOCKET_DEFAULT_WORD "auto"

enum {
    SOCKET_PATH_SIZE = 108, /* the kernel's limit, with the zero byte */
    MAX_VIEWERS = 16,       /* of one socket */
};

#endif
