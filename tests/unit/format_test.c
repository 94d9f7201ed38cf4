#include "format/checksum.h"
#include "format/numbers.h"
#include "support/test.h"

TEST(checksum_has_the_standard_check_value)
{
    const uint8_t *digits = (const uint8_t *)"123456789";
    assert_int_equal(crc32c(0, digits, 9), 0xe3069283);
    assert_int_equal(crc32c_portable(0, digits, 9), 0xe3069283);
    assert_int_equal(crc32c(crc32c(0, digits, 4), digits + 4, 5), 0xe3069283);

    static uint8_t many[20003]; /* enough for the CPU's own instruction to be used */
    for (size_t i = 0; i < sizeof many; i++) {
        many[i] = (uint8_t)(i * i / 7);
    }
    assert_int_equal(crc32c(1, many, sizeof many), crc32c_portable(1, many, sizeof many));
}

TEST(varints_round_trip_and_refuse_a_cut)
{
    for (int shift = 0; shift < 64; shift++) {
        uint64_t value = UINT64_MAX >> shift;
        uint8_t bytes[VARINT_MAX_SIZE];
        size_t size = varint_put(bytes, value);
        uint64_t decoded = 0;
        assert_int_equal(varint_get(bytes, size, &decoded), size);
        assert_int_equal(decoded, value);
        assert_int_equal(varint_get(bytes, size - 1, &decoded), 0);
    }
}

TEST(a_varint_past_64_bits_is_refused)
{
    const uint8_t bytes[] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02};
    uint64_t value;
    assert_int_equal(varint_get(bytes, sizeof bytes, &value), 0);
}

TEST(zigzag_keeps_small_numbers_small)
{
    assert_int_equal(zigzag_encode(-1), 1);
    assert_int_equal(zigzag_encode(1), 2);
    assert_int_equal(zigzag_decode(zigzag_encode(INT64_MIN)), INT64_MIN);
    assert_int_equal(zigzag_decode(zigzag_encode(INT64_MAX)), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksum_has_the_standard_check_value),
        cmocka_unit_test(varints_round_trip_and_refuse_a_cut),
        cmocka_unit_test(a_varint_past_64_bits_is_refused),
        cmocka_unit_test(zigzag_keeps_small_numbers_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
