/* The real pprof fetches from prof serve. */
#include "exports/logs.h"
#include "exports/server.h"
#include "exports/tools.h"
#include "support/scratch.h"

#include <prof/prof.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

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
    assert_contains(fetch("heap")->err, "the heap was not sampled");

    const struct command_result *refused = fetch("profile?seconds=1");
    assert_int_not_equal(refused->status, 0);
    assert_contains(refused->err, "503 Service Unavailable - nothing has recorded");
}

static atomic_bool is_done;

static void *keep_busy(void *unused)
{
    while (!is_done) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
    return unused;
}

TEST(from_this_process_by_its_pid)
{
    skip_unless("go version");
    prof_recording *listener;
    assert_int_equal(prof_listen(NULL, NULL, &listener), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_busy, NULL), 0);
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    server_start(pid);

    const char *top = fetch("profile?seconds=1")->out;
    assert_contains(top, "File: serve_pprof_test\n");
    assert_contains(top, "  keep_busy\n");
    top = fetch("wall?seconds=1")->out;
    assert_contains(top, "Type: wall\n");
    assert_contains(top, "  keep_busy\n");

    /* A process that does not listen is sampled from outside. */
    assert_int_equal(prof_stop(listener), 0);
    const struct command_result *outside = fetch("profile?seconds=1");
    is_done = true;
    pthread_join(thread, NULL);
    if (strstr(outside->err, "503 Service Unavailable") && strstr(outside->err, "perf")) {
        skip_because("perf events are refused here");
    }
    assert_contains(outside->out, "  keep_busy\n");
}

TEST(a_directory_being_recorded_gives_all_of_a_long_wait)
{
    skip_unless("go version");
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL | PROF_THIS_THREAD;
    prof_recording *recording;
    assert_int_equal(prof_start_directory("live", &options, NULL, &recording), 0);
    server_start("live");
    /* This thread is in one wait throughout, and the requests cover the second between its pieces.
     */
    run_ok("sleep 2; for i in 1 2 3; do sleep 0.3; " GO_PPROF
           "-top 'http://127.0.0.1:%u/debug/pprof/wall?seconds=1' >top$i & done; wait",
           server_port());
    const char *least = run_ok("sed -n 's/.*Total samples = //p' top[123] | sort -n");
    assert_between(strtod(least, NULL), 850, 1050);
    assert_int_equal(prof_stop(recording), 0);
}

static const char *fetch_bytes(const char *route)
{
    return run_ok(GO_PPROF "-top -unit=B 'http://127.0.0.1:%u/debug/pprof/%s'", server_port(),
                  route);
}

TEST(the_heap_has_the_blocks_from_before_the_request)
{
    skip_unless("go version");
    struct prof_options options = {sizeof options, PROF_HEAP, .heap_interval = 1};
    prof_recording *recording;
    prof_recording *listener;
    assert_int_equal(prof_start_directory("heap", &options, NULL, &recording), 0);
    assert_int_equal(prof_listen("socket", &options, &listener), 0);
    prof_heap_allocated(&recording, 2000000);
    prof_heap_allocated(&listener, 3000000);
    prof_heap_freed(&listener);
    assert_int_equal(prof_flush(), 0);

    server_start("socket");
    const char *top = fetch_bytes("heap");
    assert_contains(top, "Type: inuse_space\n");
    assert_contains(top, " of 2000000B total");
    assert_int_equal(server_stop(NULL), 0);
    server_start("heap");
    assert_contains(fetch_bytes("heap"), " of 2000000B total");
    top = fetch_bytes("allocs?seconds=300");
    assert_contains(top, "Type: alloc_space\n");
    assert_contains(top, " of 5000000B total");
    assert_int_equal(prof_stop(listener), 0);
    assert_int_equal(prof_stop(recording), 0);
}

/* As in export/packed_text.c. */
static double unpack(const char **text)
{
    double number = 0;
    double scale = 1;
    for (; **text < ']'; ++*text) {
        number += scale * (**text - '=');
        scale *= 31;
    }
    return number + scale * (*(*text)++ - ']');
}

static double wall_ms_of_page(const char *page)
{
    const char *table = strstr(page, "\"rows\":{"); /* passes have lengths too */
    const char *column = table ? strstr(table, "\"ns\":\"") : NULL;
    require(column);
    column += strlen("\"ns\":\"");
    size_t count = (size_t)unpack(&column);
    double unit = unpack(&column);
    double ns = 0;
    for (size_t i = 0; i < count; i++) {
        ns += unit * unpack(&column);
    }
    return ns / 1e6;
}

TEST(and_so_does_its_page)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL | PROF_THIS_THREAD;
    prof_recording *recording;
    assert_int_equal(prof_start_directory("paged", &options, NULL, &recording), 0);
    server_start("paged");
    run_ok("sleep 2.4; for i in 1 2 3; do sleep 0.3; bash -c 'exec 3<>/dev/tcp/127.0.0.1/%u; "
           "printf \"GET /?seconds=1 HTTP/1.0\\r\\n\\r\\n\" >&3; cat <&3' >page$i & done; wait",
           server_port());
    for (int i = 1; i <= 3; i++) {
        assert_between(wall_ms_of_page(run_ok("cat page%d", i)), 850, 1050);
    }
    assert_int_equal(prof_stop(recording), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(from_a_directory, server_stop),
        cmocka_unit_test_teardown(from_this_process_by_its_pid, server_stop),
        cmocka_unit_test_teardown(a_directory_being_recorded_gives_all_of_a_long_wait, server_stop),
        cmocka_unit_test_teardown(the_heap_has_the_blocks_from_before_the_request, server_stop),
        cmocka_unit_test_teardown(and_so_does_its_page, server_stop),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
