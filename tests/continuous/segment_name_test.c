#include "format/segment_file.h"
#include "support/test.h"

#include <time.h>

TEST(stamps_agree_with_the_c_library)
{
    for (time_t seconds = 0; seconds < 4200000000; seconds += 86400 + 3607) {
        struct tm date;
        char expected[SEGMENT_STAMP_SIZE];
        strftime(expected, sizeof expected, "%Y%m%dT%H%M%S.123Z", gmtime_r(&seconds, &date));
        char stamp[SEGMENT_STAMP_SIZE];
        segment_stamp(stamp, (uint64_t)seconds * 1000000000 + 123999999);
        assert_string_equal(stamp, expected);
    }
}

TEST(names_are_read_back)
{
    struct segment_name name;
    assert_true(
        segment_name_parse("prof-20260131T235959.999Z-20260201T000001.000Z-42-1234567.log", &name));
    assert_string_equal(name.start, "20260131T235959.999Z");
    assert_string_equal(name.end, "20260201T000001.000Z");
    assert_int_equal(name.pid, 42);
    assert_int_equal(name.number, 1234567);
    assert_true(segment_name_parse("prof-20260131T235959.999Z-42-000007.open", &name));
    assert_string_equal(name.end, "");
}

TEST(near_misses_are_not_segments)
{
    static const char *const others[] = {
        "prof.log",
        "prof-",
        "prof-20260131T235959.999Z",
        "prof-20260131T235959.999Z-42-000007.log",
        "prof-20260131T235959.999Z-42-7.open",
        "prof-20260131T235959.999Z--42-000007.open",
        "prof-20260131T235959.999Z-20260201T000001.000Z-42-000007.open",
        "prof-20260131T235959.999Z-20260201T000001.000Z-42-000007.log.gz",
        "my-prof-20260131T235959.999Z-20260201T000001.000Z-42-000007.log",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct segment_name name;
        assert_false(segment_name_parse(others[i], &name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stamps_agree_with_the_c_library),
        cmocka_unit_test(names_are_read_back),
        cmocka_unit_test(near_misses_are_not_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
