/* What everyone who shares a directory of segments agrees on. docs/continuous.md describes it.
 *
 * The writer of an open segment holds a record lock on it, from its start up to the size that it
 * may grow to. So the lock tells others both that the writer is alive and how much room is spoken
 * for, and it cannot outlive a crash. */
#ifndef PROF_FORMAT_SEGMENT_FILE_H
#define PROF_FORMAT_SEGMENT_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A new modification time on this file asks every recording in the directory for a switch. */
#define SEGMENT_REQUEST_FILE ".rotate"

enum {
    SEGMENT_STAMP_SIZE = sizeof "20260131T235959.999Z",
    SEGMENT_NAME_SIZE = 96,
    /* Daemons often set their umask to 0. */
    SEGMENT_DIRECTORY_MODE = 0755,
    SEGMENT_FILE_MODE = 0644,
};

struct segment_name {
    char start[SEGMENT_STAMP_SIZE];
    char end[SEGMENT_STAMP_SIZE]; /* empty while the segment is open */
    uint64_t pid;
    uint64_t number;
};

/* Stamps are rounded down to the millisecond, and sort as text in order of time. */
void segment_stamp(char stamp[SEGMENT_STAMP_SIZE], uint64_t unix_ns);

void segment_name_format(const struct segment_name *name, char text[SEGMENT_NAME_SIZE]);

/* Accepts only the very text that segment_name_format gives. */
bool segment_name_parse(const char *text, struct segment_name *name);

/* The subdirectory for the segments of processes that have changed to a user other than root. */
struct user_directory_name {
    char text[sizeof "user-4294967295"];
};
struct user_directory_name user_directory_name(uid_t user);

/* The user whose subdirectory has exactly this name, or else 0. */
uid_t user_directory_parse(const char *text);

/* Takes or widens the writer's lock. Returns 0 or a negative errno. */
int segment_claim(int fd, uint64_t size);

/* The size that the writer has claimed; 0 if there is no writer; or a negative errno. */
int64_t segment_claimed_size(int fd);

/* Makes the directory and its parents, and checks that it can be used. Returns 0 or an errno. */
int segment_directory_prepare(char *path);

#endif
