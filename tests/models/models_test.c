/* Has spin try every interleaving of the lock-free protocols. Each model has a deliberate fault
 * behind BREAK_IT, to show that the search can find one. Memory orders are ThreadSanitizer's to
 * check. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

static const char *search(const char *model, const char *flags)
{
    return run_ok("spin %s -a " TEST_SOURCE_DIR "/models/%s.pml && cc -w -DSAFETY -o pan pan.c && "
                  "./pan -m1000000 -w22",
                  flags, model);
}

static void check_model(const char *model)
{
    skip_unless("command -v spin");
    const char *result = search(model, "");
    assert_contains(result, "errors: 0");
    assert_lacks(result, "depth too small");
    assert_lacks(result, "Search not completed");
    assert_contains(search(model, "-DBREAK_IT"), "assertion violated");
}

TEST(the_ring_delivers_every_entry_whole)
{
    check_model("ring");
}

TEST(handlers_see_only_complete_and_living_rules)
{
    check_model("rule_table");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ring_delivers_every_entry_whole),
        cmocka_unit_test(handlers_see_only_complete_and_living_rules),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
