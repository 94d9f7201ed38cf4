/* Runs prof serve on a free loopback port. One runs at a time. */
#ifndef TESTS_EXPORTS_SERVER_H
#define TESTS_EXPORTS_SERVER_H

#include <stddef.h>
#include <stdint.h>

/* Returns once it listens. */
void server_start(const char *arguments);

/* A cmocka tear-down. It fails unless the server, if there is one, ends cleanly. */
int server_stop(void **state);

unsigned server_port(void);
void server_limit_memory(size_t bytes);

/* Stands for a process that listens for viewers. */
int listen_as_host(const char *path);

/* Sends a request and returns the socket. */
int server_send(const char *request);

/* Reads all of the answer, which is valid until the next one, and closes the socket. */
const char *server_receive(int fd);

const char *server_get(const char *path);

/* Writes the shop's log as a finished segment that ended `age_seconds` ago. */
void write_shop_segment(const char *directory, int64_t age_seconds);

#endif
