/* prof report --stalls: each time that a thread stayed in one place for long. */
#ifndef PROF_CLI_STALLS_H
#define PROF_CLI_STALLS_H

#include <prof/reader.h>
#include <stdio.h>

struct stall_options {
    uint64_t shortest_ns;
    size_t limit; /* on the places shown, and on the stalls shown of each */
    bool is_json;
};

/* The reader must have PROF_READ_WALL. Returns an exit status, having said why. */
int stalls_report(FILE *out, prof_reader *reader, const struct stall_options *options);

#endif
