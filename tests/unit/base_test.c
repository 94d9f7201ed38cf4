#include "base/arena.h"
#include "base/memory.h"
#include "base/number_map.h"
#include "base/units.h"
#include "support/test.h"

TEST(a_reused_block_is_zeroed)
{
    for (size_t size = 1; size < 100000; size *= 3) {
        for (int round = 0; round < 2; round++) {
            unsigned char *block = memory_alloc(size);
            require(block);
            assert_int_equal(block[0] | block[size - 1], 0);
            memset(block, 0xff, size);
            memory_free(block, size);
        }
    }
}

TEST(the_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0};
    struct number_map map = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = (uint64_t)rand_r(&seed) % KEYS;
        assert_int_equal(number_map_get(&map, key), expected[key]);
        if (rand_r(&seed) % 2) {
            assert_true(number_map_put(&map, key, step));
            expected[key] = step;
        } else {
            number_map_remove(&map, key);
            expected[key] = 0;
        }
    }
    number_map_clear(&map);
    assert_int_equal(number_map_get(&map, 1), 0);
}

TEST(arena_blocks_stay_where_they_are)
{
    struct arena arena = {0};
    const char *first = arena_copy_text(&arena, "first and more", 5);
    for (size_t size = 1; size < 1000000; size *= 2) {
        void *block = arena_alloc(&arena, size);
        require(block);
        memset(block, 0xff, size);
    }
    assert_string_equal(first, "first");
    arena_clear(&arena);
}

struct spelling {
    const char *(*parse)(const char *, uint64_t *);
    const char *text;
    uint64_t value;
    const char *complaint;
};

TEST(quantities_are_read_as_people_type_them)
{
    static const struct spelling spellings[] = {
        {parse_duration, "90s", 90000000000, NULL},
        {parse_duration, "1.5m", 90000000000, NULL},
        {parse_duration, " 1 min 30 Sec\r\n", 90000000000, NULL},
        {parse_duration, "1h30m", 5400000000000, NULL},
        {parse_duration, ".5ms", 500000, NULL},
        {parse_duration, "0", 0, NULL},
        {parse_duration, "90", 0, "units"},
        {parse_duration, "5M", 0, "minutes"},
        {parse_duration, "1,5m", 0, "comma"},
        {parse_duration, "-1s", 0, "negative"},
        {parse_duration, "", 0, "missing"},
        {parse_duration, "99999999w", 0, "too large"},
        {parse_size, "100M", 100 << 20, NULL},
        {parse_size, "100MiB", 100 << 20, NULL},
        {parse_size, "100 mb", 100000000, NULL},
        {parse_size, "100\xc2\xa0MB", 100000000, NULL},
        {parse_size, "1.5k", 1536, NULL},
        {parse_size, "4096", 4096, NULL},
        {parse_size, "1.000", 0, "whole"},
        {parse_size, "100 megs", 0, "unit"},
        {parse_size, "1 000", 0, "more text"},
        {parse_size, "99999999999999999999999", 0, "digits"},
        {parse_rate, "2.5 kHz", 2500, NULL},
        {parse_rate, "250", 250, NULL},
        {parse_count, "12", 12, NULL},
        {parse_count, "12k", 0, "plain"},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct spelling *spelling = &spellings[i];
        uint64_t value = 0;
        const char *problem = spelling->parse(spelling->text, &value);
        assert_contains(problem ? problem : "fine",
                        spelling->complaint ? spelling->complaint : "fine");
        assert_int_equal(value, spelling->value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_block_is_zeroed),
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(arena_blocks_stay_where_they_are),
        cmocka_unit_test(quantities_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
