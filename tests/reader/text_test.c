/* Names and numbers as they are shown. */
#include "support/test.h"
#include "text/inert.h"
#include "text/json.h"
#include "text/quantity.h"
#include "text/short_name.h"

#include <math.h>

#define FILLER "a_type_whose_name_is_long_enough_to_make_any_name_a_long_one"

TEST(long_names_lose_their_arguments_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"f<int>(int)", "f<int>(int)"},
        {"f<" FILLER ", g<int> >(int)", "f<...>(int)"},
        {"(anonymous namespace)::f(" FILLER ") const", "(anonymous namespace)::f(...) const"},
        {"bool operator< <" FILLER ">(int)", "bool operator< <...>(int)"},
        {"x<" FILLER ">::operator->()", "x<...>::operator->()"},
        {"x<int>::operator()(" FILLER ")", "x<...>::operator()(...)"},
        {"<Map<" FILLER "> as Drop>::drop<u8>", "<Map<...> as Drop>::drop<...>"},
        {"unbalanced<" FILLER, "unbalanced<" FILLER},
        {"unbalanced>" FILLER, "unbalanced>" FILLER},
        {FILLER FILLER FILLER FILLER FILLER "<a>", FILLER FILLER FILLER FILLER FILLER "<a>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char room[SHORT_NAME_ROOM];
        assert_string_equal(short_name(cases[i][0], NULL, room), cases[i][1]);
    }
}

TEST(only_valid_and_harmless_characters_stay)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x94\xa5", "caf\xc3\xa9 \xf0\x9f\x94\xa5"},
        {"\xc0\xaf", "\\xc0\\xaf"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
        {"cut\xe2\x80", "cut\\xe2\\x80"},
        {"\x7f\t", "\\x7f\\x09"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *inert = inert_copy(cases[i][0]);
        assert_string_equal(inert, cases[i][1]);
        free(inert);
    }
}

TEST(rounding_never_misleads)
{
    assert_string_equal(share_text(99999, 100000).text, "99.9%");
    assert_string_equal(share_text(7, 7).text, "100.0%");
    assert_string_equal(duration_text(999999999).text, "1.00 s");
    assert_string_equal(size_text(UINT64_MAX).text, "16.0 EiB");
}

TEST(json_is_valid_whatever_its_keys_and_values)
{
    static const char odd[] = "\"\\\n</\xff";
    char text[256];
    struct json json = {.out = fmemopen(text, sizeof text, "w"), .is_compact = true};
    json_open(&json, NULL, '{');
    json_text(&json, odd, odd);
    json_inert(&json, "inert", odd);
    json_double(&json, "nan", NAN);
    json_ms(&json, "ms", 1020000);
    json_close(&json, '}');
    fclose(json.out);
    assert_string_equal(text,
                        "{\"\\\"\\\\\\u000a\\u003c/\\ufffd\":\"\\\"\\\\\\u000a\\u003c/\\ufffd\","
                        "\"inert\":\"\\\"\\\\\\\\x0a\\u003c/\\\\xff\",\"nan\":null,\"ms\":1.02}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_names_lose_their_arguments_and_nothing_else),
        cmocka_unit_test(only_valid_and_harmless_characters_stay),
        cmocka_unit_test(rounding_never_misleads),
        cmocka_unit_test(json_is_valid_whatever_its_keys_and_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
