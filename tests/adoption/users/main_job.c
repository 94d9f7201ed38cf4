/* A user's program: it records itself, and reads the log back. It is both C99 and C++11. */
#include <prof/prof.h>
#include <prof/reader.h>

#include <fcntl.h>
#include <stdio.h>

static volatile long sink;

__attribute__((noinline)) static void user_work(void)
{
    PROF_REGION("work");
    for (long i = 0; i < 100000000; i++) {
        sink = sink + 1;
    }
}

int main(void)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    int fd = open("user.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (prof_enable(fd, &options) < 0) {
        return puts(prof_last_error());
    }
    user_work();
    struct prof_recording_stats stats = PROF_STATS_INIT;
    if (prof_fd_stats(fd, &stats) < 0 || prof_disable(fd) < 0) {
        return puts(prof_last_error());
    }

    prof_reader *reader = NULL;
    prof_profile *profile = NULL;
    const struct prof_node *flat;
    if (prof_reader_open("user.log", 0, &reader) < 0 ||
        prof_profile_load(reader, NULL, &profile) < 0 ||
        prof_profile_view(profile, PROF_VIEW_FLAT, &flat) < 0) {
        return puts(prof_reader_last_error());
    }
    puts(flat->first_child->function->name);
    prof_profile_free(profile);
    prof_reader_close(reader);
    return 0;
}
