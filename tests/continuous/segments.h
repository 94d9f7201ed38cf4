/* What the tests of directories share. */
#ifndef TESTS_CONTINUOUS_SEGMENTS_H
#define TESTS_CONTINUOUS_SEGMENTS_H

#include "support/eventually.h"
#include "support/measured.h"
#include "support/test.h"

#include <glob.h>
#include <prof/prof.h>
#include <unistd.h>

struct disk_use {
    uint64_t bytes; /* of all files named prof-*, each rounded up to 4 KiB */
    size_t finished;
    size_t open;
};

/* Looks under the directory's lock, so that no segment comes or goes meanwhile. */
struct disk_use disk_use(const char *directory);

/* The finished segments in order of name. Valid until the next call. */
const glob_t *finished_segments(const char *directory);

/* Reads each finished segment alone, requires that it is whole, and adds them up. */
struct prof_totals read_each_segment(const char *directory);

/* The greatest value among the log's notes with this code; 0 if there is none. */
uint64_t note_value(const char *path, enum prof_note_code code);

enum prof_end_reason end_reason(const char *path);
uint64_t file_size(const char *path);

/* At 1 kHz. */
prof_recording *start_in(const char *directory, struct prof_directory_options options);

/* Computes under ever new labels, which makes about 100 bytes of log for each sample. */
void bulky_work(double milliseconds);

#endif
