/* The golden logs were written once and never change. They hold everything that the format has. */
#include "format/format.h"
#include "format/numbers.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <prof/reader.h>
#include <stdio.h>

#define GOLDEN TEST_SOURCE_DIR "/golden"

enum { CODE_LIMIT = 256 };

static size_t read_logs(uint8_t **bytes)
{
    size_t size;
    run_ok("cat " GOLDEN "/*.log >all.log");
    *bytes = (uint8_t *)read_file("all.log", &size);
    return size;
}

TEST(each_reads_as_it_always_did)
{
    assert_string_equal(run_ok("for log in " GOLDEN "/*.log; do TZ=UTC " PROF_PROGRAM
                               " dump $log >text 2>warnings && "
                               "cat warnings text | diff ${log%%.log}.txt - || exit; done"),
                        "");
}

TEST(they_hold_every_type_of_record)
{
    uint8_t *bytes;
    size_t size = read_logs(&bytes);
    bool is_held[CODE_LIMIT] = {0};
    for (const uint8_t *next = bytes; next < bytes + size;) {
        require(memcmp(next, FORMAT_MARKER, CHUNK_MARKER_SIZE) == 0);
        size_t payload_size = fixed_get(next + CHUNK_LENGTH_OFFSET, sizeof(uint16_t));
        next += CHUNK_FRAME_SIZE;
        for (const uint8_t *end = next + payload_size; next < end;) {
            is_held[*next++] = true;
            uint64_t length = 0;
            size_t length_size = varint_get(next, (size_t)(end - next), &length);
            require(length_size > 0);
            next += length_size + length;
        }
    }
    free(bytes);

    char *types = (char *)run_ok("sed -n 's/^ *RECORD_.* = \\(.*\\),/\\1/p' " TEST_SOURCE_DIR
                                 "/../src/common/format/format.h | grep .");
    for (long type; (type = strtol(types, &types, 10)) != 0;) {
        if (!is_held[type]) {
            fail_msg("no golden log has a record of type %ld", type);
        }
    }
}

/* The reader has words for each wait state, loss reason, note and end reason. */
TEST(they_hold_every_code)
{
    const char *dumps = run_ok("cat " GOLDEN "/*.txt");
    const char *unknown = prof_event_code_text(PROF_EVENT_END, CODE_LIMIT);
    for (int type = PROF_EVENT_BEGIN; type <= PROF_EVENT_END; type++) {
        for (uint32_t code = 0; code < CODE_LIMIT; code++) {
            const char *text = prof_event_code_text((enum prof_event_type)type, code);
            char quoted[CODE_LIMIT];
            snprintf(quoted, sizeof quoted, "=\"%s\"", text);
            if (strcmp(text, unknown) != 0 && !strstr(dumps, quoted)) {
                fail_msg("no golden log has %s", quoted + 1);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reads_as_it_always_did),
        cmocka_unit_test(they_hold_every_type_of_record),
        cmocka_unit_test(they_hold_every_code),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
