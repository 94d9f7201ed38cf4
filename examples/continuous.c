/* A service that is always profiled, in at most 1 MiB of disk. While it runs, try:
 *
 *     prof rotate DIR
 *     prof report --from "2s ago" DIR */
#include <prof/prof.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void handle_request(void)
{
    for (unsigned long i = 0; i < 1000000; i++) {
        sink = sink * 31 + i;
    }
}

int main(int argc, char **argv)
{
    struct prof_directory_options directory = PROF_DIRECTORY_OPTIONS_INIT;
    directory.rotate_ms = 1000;
    directory.max_bytes = 1024 * 1024;

    prof_recording *recording;
    if (prof_start_directory(argc > 1 ? argv[1] : "profiles", NULL, &directory, &recording) < 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    time_t end = time(NULL) + (argc > 2 ? strtol(argv[2], NULL, 10) : 10);
    while (time(NULL) <= end) {
        handle_request();
    }
    return prof_stop(recording) < 0;
}
