#include "segments.h"

#include "support/work.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { BLOCK_SIZE = 4096 };

DEFINE_WORK(labelled_work)

struct disk_use disk_use(const char *directory)
{
    struct disk_use use = {0};
    DIR *listing = opendir(directory);
    if (!listing) {
        return use;
    }
    assert_int_equal(flock(dirfd(listing), LOCK_EX), 0);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (strncmp(entry->d_name, "prof-", strlen("prof-")) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &status, 0) == 0) {
            use.bytes += ((uint64_t)status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
            *(strstr(entry->d_name, ".open") ? &use.open : &use.finished) += 1;
        }
    }
    closedir(listing);
    return use;
}

const glob_t *finished_segments(const char *directory)
{
    static glob_t found;
    globfree(&found);
    char pattern[256];
    snprintf(pattern, sizeof pattern, "%s/prof-*.log", directory);
    glob(pattern, 0, NULL, &found);
    return &found;
}

struct prof_totals read_each_segment(const char *directory)
{
    struct prof_totals sum = {0};
    const glob_t *segments = finished_segments(directory);
    for (size_t i = 0; i < segments->gl_pathc; i++) {
        const struct measured *segment = measure(segments->gl_pathv[i]);
        assert_int_equal(segment->summary.damaged_bytes, 0);
        assert_int_equal(segment->totals.loss_ns[PROF_LOSS_DAMAGED], 0);
        assert_int_equal(segment->summary.recordings, 1);
        assert_true(prof_reader_recording(segment->reader, 0)->has_header);
        sum.samples += segment->totals.samples;
        sum.cpu_ns += segment->totals.cpu_ns;
        sum.lost_ns += segment->totals.lost_ns;
    }
    return sum;
}

uint64_t note_value(const char *path, enum prof_note_code code)
{
    prof_reader *reader;
    assert_int_equal(prof_reader_open(path, 0, &reader), 0);
    uint64_t greatest = 0;
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        if (event->type == PROF_EVENT_NOTE && event->code == code && event->value > greatest) {
            greatest = event->value;
        }
    }
    prof_reader_close(reader);
    return greatest;
}

enum prof_end_reason end_reason(const char *path)
{
    return prof_reader_recording(measure(path)->reader, 0)->end_reason;
}

uint64_t file_size(const char *path)
{
    struct stat status = {0};
    assert_int_equal(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

prof_recording *start_in(const char *directory, struct prof_directory_options options)
{
    options.size = sizeof options;
    struct prof_options fast = {.size = sizeof fast, .hz = 1000, .stop_timeout_ms = 60000};
    prof_recording *recording = NULL;
    if (prof_start_directory(directory, &fast, &options, &recording) != 0) {
        fail_msg("%s", prof_last_error());
    }
    return recording;
}

void bulky_work(double milliseconds)
{
    static _Atomic unsigned count;
    for (int i = 0; i < milliseconds * 2; i++) {
        char value[PROF_MAX_NAME];
        snprintf(value, sizeof value, "%0100u", count++);
        prof_label_set("bulk", value);
        labelled_work(0.5);
    }
    prof_label_set("bulk", NULL);
}
