#include "format/segment_file.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PREFIX "prof-"
#define USER_PREFIX "user-"
#define STAMP_PATTERN "00000000T000000.000Z"

enum { SECONDS_PER_DAY = 86400 };

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && is_leap ? 1U : 0U);
}

/* gmtime_r would take the C library's time zone lock, and allocate. */
void segment_stamp(char stamp[SEGMENT_STAMP_SIZE], uint64_t unix_ns)
{
    uint64_t seconds = unix_ns / NS_PER_SECOND;
    uint64_t days = seconds / SECONDS_PER_DAY;
    unsigned year = 1970;
    unsigned month = 1;
    while (days >= days_in_month(year, month)) {
        days -= days_in_month(year, month);
        year += month / 12;
        month = month % 12 + 1;
    }
    unsigned second = (unsigned)(seconds % SECONDS_PER_DAY);
    snprintf(stamp, SEGMENT_STAMP_SIZE, "%04u%02u%02uT%02u%02u%02u.%03uZ", year % 10000,
             month % 100, (unsigned)(days + 1) % 100, second / 3600, second / 60 % 60, second % 60,
             (unsigned)(unix_ns / NS_PER_MS % 1000));
}

void segment_name_format(const struct segment_name *name, char text[SEGMENT_NAME_SIZE])
{
    bool is_open = !name->end[0];
    snprintf(text, SEGMENT_NAME_SIZE, PREFIX "%s%s%s-%" PRIu64 "-%06" PRIu64 "%s", name->start,
             is_open ? "" : "-", name->end, name->pid, name->number, is_open ? ".open" : ".log");
}

/* Moves past a stamp and the dash after it, if they are there. */
static bool take_stamp(const char **cursor, char stamp[SEGMENT_STAMP_SIZE])
{
    static const char pattern[] = STAMP_PATTERN "-";
    const char *text = *cursor;
    for (size_t i = 0; pattern[i]; i++) {
        bool is_digit = text[i] >= '0' && text[i] <= '9';
        if (pattern[i] == '0' ? !is_digit : text[i] != pattern[i]) {
            return false;
        }
    }
    memcpy(stamp, text, SEGMENT_STAMP_SIZE - 1);
    *cursor += SEGMENT_STAMP_SIZE;
    return true;
}

bool segment_name_parse(const char *text, struct segment_name *name)
{
    *name = (struct segment_name){0};
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0) {
        return false;
    }
    const char *cursor = text + strlen(PREFIX);
    if (!take_stamp(&cursor, name->start)) {
        return false;
    }
    take_stamp(&cursor, name->end);
    char *rest;
    name->pid = strtoull(cursor, &rest, 10);
    name->number = *rest == '-' ? strtoull(rest + 1, NULL, 10) : 0;
    char canonical[SEGMENT_NAME_SIZE];
    segment_name_format(name, canonical);
    return strcmp(canonical, text) == 0;
}

struct user_directory_name user_directory_name(uid_t user)
{
    struct user_directory_name name;
    snprintf(name.text, sizeof name.text, USER_PREFIX "%u", user);
    return name;
}

uid_t user_directory_parse(const char *text)
{
    if (strncmp(text, USER_PREFIX, strlen(USER_PREFIX)) != 0) {
        return 0;
    }
    uid_t user = (uid_t)strtoul(text + strlen(USER_PREFIX), NULL, 10);
    return strcmp(user_directory_name(user).text, text) == 0 ? user : 0;
}

/* These locks belong to the open file, so they also tell apart two recordings of one process. */
int segment_claim(int fd, uint64_t size)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = (off_t)size};
    return syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0 ? 0 : -errno;
}

int64_t segment_claimed_size(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (syscall(SYS_fcntl, fd, F_OFD_GETLK, &lock) != 0) {
        return -errno;
    }
    if (lock.l_type == F_UNLCK) {
        return 0;
    }
    return lock.l_len ? lock.l_len : 1; /* a length of 0 is some other program's lock on it all */
}

static int make_with_parents(char *path)
{
    for (char *slash = strchr(path + (path[0] == '/'), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int error = mkdir(path, SEGMENT_DIRECTORY_MODE) == 0 ? 0 : errno;
        bool is_missing = error && access(path, F_OK) != 0;
        *slash = '/';
        if (is_missing) {
            return error;
        }
    }
    return mkdir(path, SEGMENT_DIRECTORY_MODE) == 0 || errno == EEXIST ? 0 : errno;
}

int segment_directory_prepare(char *path)
{
    int error = make_with_parents(path);
    if (error) {
        return error;
    }
    struct stat status;
    if (stat(path, &status) != 0) {
        return errno;
    }
    if (!S_ISDIR(status.st_mode)) {
        return ENOTDIR;
    }
    return faccessat(AT_FDCWD, path, R_OK | W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
}
