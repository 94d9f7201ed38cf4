/* The real pprof fetches from prof serve. */
#include "exports/logs.h"
#include "exports/server.h"
#include "exports/tools.h"
#include "support/scratch.h"

static const struct command_result *fetch(const char *route)
{
    return run(GO_PPROF "-top 'http://127.0.0.1:%u/debug/pprof/%s'", server_port(), route);
}

TEST(from_a_directory)
{
    skip_unless("go version");
    write_shop_segment("segments", 1000);
    write_shop_segment("segments", 5);
    server_start("segments");

    const char *top = fetch("profile?seconds=200")->out;
    assert_contains(top, "Type: cpu\n");
    assert_contains(top, "Duration: 200s, Total samples = 1800ms");
    assert_contains(top, "600ms 33.33%  parse\n");
    assert_contains(fetch("wall?seconds=200")->out, "Total samples = 3800ms");

    const struct command_result *refused = fetch("profile?seconds=1");
    assert_int_not_equal(refused->status, 0);
    assert_contains(refused->err, "503 Service Unavailable - nothing has recorded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(from_a_directory, server_stop),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
