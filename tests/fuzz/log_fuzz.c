/* Reads any bytes as a log, and builds every view of them. The input's size picks the options. */
#include "format/checksum.h"
#include "format/format.h"
#include "format/numbers.h"

#include <prof/reader.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer counts the window that zstd only reserves, so zstd keeps its default limit here. */
size_t __wrap_ZSTD_DCtx_setParameter(void *context, int parameter, int value)
{
    (void)context, (void)parameter, (void)value;
    return 0;
}

static void check(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* Or no change to a chunk would get past its checksum. */
static void mend_checksums(uint8_t *log, size_t size)
{
    for (size_t at = 0; at + CHUNK_FRAME_SIZE <= size; at++) {
        uint8_t *frame = log + at;
        size_t length = fixed_get(frame + CHUNK_LENGTH_OFFSET, sizeof(uint16_t));
        if (memcmp(frame, FORMAT_MARKER, CHUNK_MARKER_SIZE) == 0 &&
            length <= size - at - CHUNK_FRAME_SIZE) {
            fixed_put(frame + CHUNK_CHECKSUM_OFFSET, chunk_checksum(frame, length),
                      sizeof(uint32_t));
            at += CHUNK_FRAME_SIZE + length - 1;
        }
    }
}

static void check_views(prof_profile *profile)
{
    uint64_t total_ns = prof_profile_totals(profile)->weight_ns;
    for (int view = PROF_VIEW_FLAT; view <= PROF_VIEW_INVERTED; view++) {
        const struct prof_node *root;
        check(prof_profile_view(profile, (enum prof_view)view, &root) == 0);
        uint64_t self_ns = 0;
        for (const struct prof_node *node = root->first_child; node;
             node = prof_node_after(node, true)) {
            check(node->self_ns <= node->total_ns && node->total_ns <= node->parent->total_ns);
            check(node->function->name[0] != '\0');
            self_ns += node->self_ns;
        }
        check(self_ns == total_ns && root->total_ns == total_ns);
    }
}

static void set_filters(prof_reader *reader, size_t choice)
{
    if (choice == 1) {
        prof_reader_filter(reader, PROF_FILTER_FROM, "5ms");
        prof_reader_filter(reader, PROF_FILTER_TO, "12:00:00.2Z");
    } else if (choice == 2) {
        prof_reader_filter(reader, PROF_FILTER_REGION, "query");
        prof_reader_filter(reader, PROF_FILTER_LABEL, "route=home");
        prof_reader_filter(reader, PROF_FILTER_THREAD, "main");
        prof_reader_filter(reader, PROF_FILTER_RECORDING, "outer");
    }
}

static void check_warning(void *argument, const char *message)
{
    (void)argument;
    check(strlen(message) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned flags[] = {0, PROF_READ_WALL, PROF_READ_WAITS | PROF_READ_DUPLICATES,
                                     PROF_READ_WALL | PROF_READ_SCRIPT_ONLY};
    static const char *const groupings[] = {NULL,     "recording",   "process", "thread",
                                            "region", "label:route", "time:30d"};
    uint8_t *log = malloc(size + 1);
    check(log != NULL);
    memcpy(log, data, size);
    mend_checksums(log, size);

    prof_reader *reader;
    prof_profile *profile;
    check(prof_reader_new(flags[size % 4], &reader) == 0);
    check(prof_reader_add_memory(reader, log, size, NULL) == 0);
    prof_reader_on_warning(reader, check_warning, NULL);
    set_filters(reader, size % 5);
    int error = prof_profile_load(reader, groupings[size % 7], &profile);
    prof_reader_close(reader);
    free(log);
    if (error == 0) {
        check_views(profile);
        prof_profile *group = prof_profile_group(profile, 0);
        if (group) {
            check_views(group);
        }
    }
    prof_profile_free(profile);
    return 0;
}
