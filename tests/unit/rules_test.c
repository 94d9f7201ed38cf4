#include "support/test.h"
#include "unwind/markers.h"
#include "unwind/rules.h"
#include "unwind/signing_marks.h"

#include <pthread.h>
#include <stdlib.h>

enum { FUNCTION_SIZE = 37, FUNCTIONS = 4000, CODE_SIZE = FUNCTION_SIZE * FUNCTIONS };

static struct rule_table table;
static atomic_bool is_all_learned;

static int open_table(__attribute__((unused)) void **state)
{
    rule_table_init(&table, CODE_SIZE);
    return rules_open() ? 0 : -1;
}

static int close_table(__attribute__((unused)) void **state)
{
    rule_table_release(&table);
    rules_close();
    return 0;
}

static void add(size_t start, size_t end, rule_id rule)
{
    struct rule_batch batch;
    require(rule_batch_begin(&batch, &table));
    rule_batch_add(&batch, start, end, rule);
    rule_batch_end(&batch);
}

TEST(a_rule_holds_for_exactly_its_range)
{
    assert_int_equal(rule_table_find(&table, 300), RULE_UNLEARNED);
    add(250, 600, RULE_ROOT);
    add(240, 260, RULE_UNUSABLE);
    for (size_t offset = 0; offset < 1000; offset++) {
        rule_id expected = offset >= 240 && offset < 250 ? RULE_UNUSABLE : RULE_UNLEARNED;
        assert_int_equal(rule_table_find(&table, offset),
                         offset >= 250 && offset < 600 ? RULE_ROOT : expected);
    }
}

TEST(the_first_rule_at_an_address_stays_whatever_the_order)
{
    enum { SPAN = 40 * RULE_BLOCK_SIZE };
    static rule_id expected[SPAN];
    unsigned seed = 1;
    for (int batches = 0; batches < 200; batches++) {
        struct rule_batch batch;
        require(rule_batch_begin(&batch, &table));
        size_t start = (size_t)rand_r(&seed) % (SPAN - 1000) + 100;
        for (int rows = 0; rows < 10; rows++) {
            size_t end = start + (size_t)rand_r(&seed) % 20;
            rule_id rule = (rule_id)(rand_r(&seed) % 4);
            rule_batch_add(&batch, start, end, rule);
            for (size_t i = start; i < end; i++) {
                expected[i] = expected[i] == RULE_UNLEARNED ? rule : expected[i];
            }
            start = end + (size_t)rand_r(&seed) % 30 - 10;
        }
        rule_batch_end(&batch);
    }
    for (size_t offset = 0; offset < SPAN; offset++) {
        assert_int_equal(rule_table_find(&table, offset), expected[offset]);
    }
}

TEST(equal_rules_share_an_id)
{
    struct rule first = {.sp = {.offset = 16, .base = CPU_SP}};
    struct rule second = {.sp = {.offset = 24, .base = CPU_SP}};
    rule_id id = rule_intern(&first);
    assert_int_not_equal(rule_intern(&second), id);
    assert_int_equal(rule_intern(&first), id);
}

static void *count_wrong_rules(void *count)
{
    for (size_t offset = 0; !is_all_learned; offset = (offset + 101) % CODE_SIZE) {
        rule_id id = rule_table_find(&table, offset);
        *(int *)count +=
            id != RULE_UNLEARNED && all_rules[id].sp.offset != (int)(offset / FUNCTION_SIZE);
    }
    return NULL;
}

TEST(a_reader_sees_no_rule_or_the_right_one)
{
    int wrong = 0;
    pthread_t reader;
    require(pthread_create(&reader, NULL, count_wrong_rules, &wrong) == 0);
    for (int i = 0; i < FUNCTIONS; i++) {
        int function = i * 7 % FUNCTIONS;
        size_t start = (size_t)function * FUNCTION_SIZE;
        add(start, start + FUNCTION_SIZE, rule_intern(&(struct rule){.sp.offset = function}));
    }
    is_all_learned = true;
    pthread_join(reader, NULL);
    assert_int_equal(wrong, 0);
    for (size_t offset = 0; offset < CODE_SIZE; offset++) {
        assert_int_equal(all_rules[rule_table_find(&table, offset)].sp.offset,
                         offset / FUNCTION_SIZE);
    }
}

TEST(markers_tell_sums_from_loads)
{
    struct markers markers = {0};
    uintptr_t sp;
    require(marker_load(&markers, marker_of_register(&markers, CPU_FP) - 8, &sp));
    struct source source = marker_explain(&markers, sp, 0);
    assert_true(source.is_load && source.base == CPU_FP && source.offset == -8);

    source = marker_explain(&markers, marker_of_register(&markers, CPU_SP) + 40, 0);
    assert_true(!source.is_load && source.base == CPU_SP && source.offset == 40);

    uintptr_t pc;
    require(marker_load(&markers, sp - 8, &pc));
    source = marker_explain(&markers, pc, sp);
    assert_true(source.is_load && source.base == BASE_CALLER_SP && source.offset == -8);
    assert_int_equal(marker_explain(&markers, 1234, sp).base, BASE_UNKNOWN);
}

static bool read_own_memory(void *context, uintptr_t address, void *out, size_t size)
{
    (void)context;
    memcpy(out, (const void *)address, size);
    return true;
}

TEST(only_signing_marks_are_hidden_from_libunwind)
{
    /* clang-format off */
#define PROGRAM(MARK) {                                                                            \
        0x2d,                      /* before the start */                                          \
        0x41, MARK,                                                                                \
        0x02, 0x2d,                /* an advance */                                                \
        0x9d, 0x2d,                /* a saved register */                                          \
        0x0e, 0x80, 0x2d, MARK,    /* a long offset */                                             \
        0x10, 0x2d, 2, 0x2d, 0x2d, /* an expression */                                             \
        MARK, MARK,                                                                                \
        0x2d,                      /* past the end */                                              \
    }
    /* clang-format on */
    static const uint8_t bytes[24] = PROGRAM(0x2d);
    static const uint8_t expected[24] = PROGRAM(0);
    uintptr_t base = (uintptr_t)bytes;
    struct unwind_program program = {base + 1, base + 18, base + 1};
    struct unwind_data data = {.read = read_own_memory};
    static const size_t offsets[] = {0, 8, 16, 8, 0, 16};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        uint64_t word;
        memcpy(&word, bytes + offsets[i], sizeof word);
        hide_signing_marks(&program, &data, base + offsets[i], &word);
        assert_memory_equal(&word, expected + offsets[i], sizeof word);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_rule_holds_for_exactly_its_range, open_table,
                                        close_table),
        cmocka_unit_test_setup_teardown(the_first_rule_at_an_address_stays_whatever_the_order,
                                        open_table, close_table),
        cmocka_unit_test_setup_teardown(equal_rules_share_an_id, open_table, close_table),
        cmocka_unit_test_setup_teardown(a_reader_sees_no_rule_or_the_right_one, open_table,
                                        close_table),
        cmocka_unit_test(markers_tell_sums_from_loads),
        cmocka_unit_test(only_signing_marks_are_hidden_from_libunwind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
