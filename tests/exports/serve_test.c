/* prof serve, as an HTTP client sees it. */
#include "exports/logs.h"
#include "exports/server.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define PROFILE "/debug/pprof/profile"

static void assert_answer(const char *answer, const char *status, const char *words)
{
    if (strncmp(answer + strcspn(answer, " "), status, strlen(status)) != 0) {
        fail_msg("the status is not%s:\n%s", status, answer);
    }
    assert_contains(answer, words);
}

TEST(a_directory_gives_its_last_seconds)
{
    write_shop_segment("recent", 5);
    server_start("--thread main recent");
    assert_answer(server_get(PROFILE "?seconds=300"), " 200", "\r\n\r\n\x1f\x8b");
    assert_answer(server_get("/debug/pprof/wall?seconds=300"), " 200", "\r\n\r\n\x1f\x8b");
    const char *page = server_get("/");
    assert_answer(page, " 200", "text/html");
    assert_contains(page, "[\"query\",");
    assert_lacks(page, "inflate");
}

TEST(old_data_is_shown_to_people_but_not_to_scrapers)
{
    write_shop_segment("old", 3600);
    server_start("old");
    assert_answer(server_get(PROFILE "?seconds=10"), " 503", "in the last 10 s; its newest data");
    assert_answer(server_get("/"), " 200", "[\"query\",");

    run_ok("rm old/*");
    assert_answer(server_get("/"), " 503", "holds no segment");
    run_ok("rmdir old");
    assert_answer(server_get(PROFILE), " 503", "No such file");
    write_shop_segment("old", 5);
    assert_answer(server_get(PROFILE "?seconds=300"), " 200", "\x1f\x8b");
}

TEST(an_idle_writer_is_not_a_dead_one)
{
    /* The pids in the names mislead, as they do when the writer is in a container. */
    static const char segment[] = "idle/prof-20260131T120000.000Z-2147483647-000000.open";
    run_ok("mkdir idle && cp before.log %s && touch -d '1 hour ago' idle/*", segment);
    int writer = open(segment, O_WRONLY | O_CLOEXEC);
    require(fcntl(writer, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) == 0);
    server_start("idle");
    assert_answer(server_get(PROFILE "?seconds=1"), " 200", "\x1f\x8b");
    assert_answer(server_get("/debug/pprof/wall"), " 503", "record with --wall");
    close(writer);
    run_ok("mv idle/* idle/prof-20260131T120000.000Z-%d-000000.open", getpid());
    assert_answer(server_get(PROFILE "?seconds=1"), " 503", "nothing has recorded");
}

static void wait_for_words(const char *words)
{
    while (run("grep -q '%s' server.err", words)->status != 0) {
        usleep(50000);
    }
}

TEST(the_end_of_recording_and_a_short_profile_are_told)
{
    static const char segment[] = "ending/prof-20260131T120000.000Z-100-000000.open";
    run_ok("mkdir ending && cp before.log %s", segment);
    int writer = open(segment, O_WRONLY | O_CLOEXEC);
    require(fcntl(writer, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) == 0);
    server_start("ending");
    assert_contains(server_get("/"), "\"warnings\":[]");
    close(writer);
    wait_for_words("nothing records into ending now");

    run_ok("rm ending/*");
    write_shop_segment("ending", 5);
    assert_contains(server_get("/"), "nothing records into the directory now; its newest data");
    assert_contains(server_get("/?seconds=9"), "only 2.00 s of the 9 s");
    assert_lacks(server_get("/?seconds=2"), "that were asked for");
}

TEST(pages_hold_source_only_if_the_server_was_told_to)
{
    run_ok("mkdir mill");
    write_mill_log("mill/prof-20260131T120000.000Z-20260131T120002.000Z-100-000000.log");
    server_start("mill");
    assert_contains(server_get("/"), "[\"step\",");
    assert_lacks(server_get("/"), "spin(n)");
    assert_int_equal(server_stop(NULL), 0);
    server_start("--source-dir . mill");
    assert_contains(server_get("/"), "spin(n)");
}

TEST(the_help_offers_no_option_that_is_refused)
{
    const char *help = run_ok(PROF_PROGRAM " serve --help");
    assert_contains(help, "--thread");
    assert_lacks(help, "--from");
    assert_lacks(help, "--to ");
    assert_lacks(help, "--wall");
}

TEST(no_request_names_a_file)
{
    static const char *const paths[] = {
        "/shop.log", "/../shop.log", "/%2e%2e/shop.log", "/debug/pprof/../../shop.log", "shop.log",
    };
    write_shop_segment("files", 5);
    server_start("files");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_answer(server_get(paths[i]), " 404", "there are only / and " PROFILE);
    }
}

TEST(requests_are_limited)
{
    static const char *const bad_seconds[] = {"0", "21", "-1", "1.5", "", "x", "4294967297"};
    write_shop_segment("limits", 5);
    server_start("--max-seconds 20 limits");
    for (size_t i = 0; i < COUNT_OF(bad_seconds); i++) {
        char path[100];
        snprintf(path, sizeof path, PROFILE "?seconds=%s", bad_seconds[i]);
        assert_answer(server_get(path), " 400", "from 1 to 20");
    }
    assert_answer(server_receive(server_send("POST / HTTP/1.0\r\n\r\n")), " 405", "only GET");
    assert_answer(server_receive(server_send("GET /x HTTP/1.0\r\nHost: shop.example\r\n\r\n")),
                  " 403", "localhost");
    assert_answer(server_receive(server_send("GET /x HTTP/1.0\r\nHost: localhost:1\r\n\r\n")),
                  " 404", "there are only");

    char huge[20000];
    snprintf(huge, sizeof huge, "GET / HTTP/1.0\r\nCookie: %019000d\r\n\r\n", 0);
    assert_answer(server_receive(server_send(huge)), " 431", "");
}

TEST(connections_are_limited)
{
    enum { MAX_CONNECTIONS = 64 };
    write_shop_segment("crowd", 5);
    server_start("crowd");
    int idle[MAX_CONNECTIONS];
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        idle[i] = server_send("GET");
    }
    assert_string_equal(server_get("/x"), "");
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        close(idle[i]);
    }
    while (*server_get("/x") == '\0') {
        usleep(5000);
    }
    assert_answer(server_get("/"), " 200", "[\"query\",");
}

TEST(requests_at_once_all_get_their_answer)
{
    write_shop_segment("busy", 5);
    server_start("busy");
    int clients[8];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = server_send("GET / HTTP/1.0\r\n\r\n");
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        assert_answer(server_receive(clients[i]), " 200", "[\"query\",");
    }
}

TEST(a_process_that_is_silent_or_gone_gives_503)
{
    int host = listen_as_host("gone.sock");
    server_start("gone.sock");
    int client = server_send("GET " PROFILE " HTTP/1.0\r\n\r\n");
    close(accept(host, NULL, NULL));
    assert_answer(server_receive(client), " 503", "turned this viewer away");

    client = server_send("GET " PROFILE " HTTP/1.0\r\n\r\n");
    int viewer = accept(host, NULL, NULL);
    assert_int_equal(write(viewer, "this is no log", 14), 14);
    close(viewer);
    assert_answer(server_receive(client), " 503", "gone.sock");

    assert_answer(server_get(PROFILE "?seconds=1"), " 503", "is it stopped?");
    close(host);
    assert_answer(server_get(PROFILE), " 503", "its process has ended");
}

TEST(a_process_that_ends_early_is_told_of)
{
    int host = listen_as_host("early.sock");
    server_start("early.sock");
    int client = server_send("GET /?seconds=200 HTTP/1.0\r\n\r\n");
    int viewer = accept(host, NULL, NULL);
    size_t size;
    char *log = read_file("shop.log", &size);
    assert_int_equal(write(viewer, log, size), size);
    free(log);
    close(viewer);
    assert_answer(server_receive(client), " 200", "the process ended or stopped listening after");
    close(host);
    unlink("early.sock");
    wait_for_words("early.sock is gone");
}

TEST(profiles_under_way_are_limited_and_can_be_ended)
{
    enum { MAX_PROFILES = 8 };
    int host = listen_as_host("busy.sock");
    server_start("--max-seconds 9999 busy.sock");
    int clients[MAX_PROFILES];
    int viewers[MAX_PROFILES];
    for (size_t i = 0; i < MAX_PROFILES; i++) {
        clients[i] = server_send("GET " PROFILE "?seconds=9999 HTTP/1.0\r\n\r\n");
        viewers[i] = accept(host, NULL, NULL);
    }
    assert_answer(server_get(PROFILE), " 429", "8 profiles are being taken");

    char byte;
    close(clients[0]);
    assert_int_equal(read(viewers[0], &byte, 1), 0);
    close(viewers[0]);

    assert_int_equal(server_stop(NULL), 0);
    for (size_t i = 1; i < MAX_PROFILES; i++) {
        close(clients[i]);
        close(viewers[i]);
    }
    close(host);
}

TEST(a_bad_start_is_explained)
{
    write_shop_segment("start", 5);
    server_start("start");
    char taken_port[100];
    snprintf(taken_port, sizeof taken_port, "--port %u start", server_port());
    const struct {
        const char *arguments;
        int status;
        const char *words;
    } cases[] = {
        {taken_port, 1, "Address already in use"},
        {"--port 0 missing", 1, "No such file"},
        {"--port 0 shop.log", 1, "use prof export"},
        {"--port 0 2147483647", 1, "there is no process"},
        {"--port 0", 2, "name one"},
        {"--port 65536 start", 2, "65536"},
        {"--port 0 --bind nowhere start", 2, "not 'nowhere'"},
        {"--port 0 --from 1s start", 2, "each request chooses"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct command_result *result = run(PROF_PROGRAM " serve %s", cases[i].arguments);
        assert_int_equal(result->status, cases[i].status);
        assert_contains(result->err, cases[i].words);
    }
}

TEST(compressed_segments_are_served_like_any_other)
{
    static const char *const packers[] = {"gzip", "zstd -q --rm"};
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        write_shop_segment("packed", 5);
        run_ok("%s packed/*.log", packers[i]);
        server_start("packed");
        bool is_readable = run(PROF_PROGRAM " info packed")->status == 0;
        assert_answer(server_get("/"), is_readable ? " 200" : " 503",
                      is_readable ? "[\"query\"," : "built without");
        assert_int_equal(server_stop(NULL), 0);
        run_ok("rm -r packed");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_directory_gives_its_last_seconds, server_stop),
        cmocka_unit_test_teardown(old_data_is_shown_to_people_but_not_to_scrapers, server_stop),
        cmocka_unit_test_teardown(an_idle_writer_is_not_a_dead_one, server_stop),
        cmocka_unit_test_teardown(the_end_of_recording_and_a_short_profile_are_told, server_stop),
        cmocka_unit_test_teardown(pages_hold_source_only_if_the_server_was_told_to, server_stop),
        cmocka_unit_test(the_help_offers_no_option_that_is_refused),
        cmocka_unit_test_teardown(a_process_that_ends_early_is_told_of, server_stop),
        cmocka_unit_test_teardown(no_request_names_a_file, server_stop),
        cmocka_unit_test_teardown(requests_are_limited, server_stop),
        cmocka_unit_test_teardown(connections_are_limited, server_stop),
        cmocka_unit_test_teardown(requests_at_once_all_get_their_answer, server_stop),
        cmocka_unit_test_teardown(a_process_that_is_silent_or_gone_gives_503, server_stop),
        cmocka_unit_test_teardown(profiles_under_way_are_limited_and_can_be_ended, server_stop),
        cmocka_unit_test_teardown(a_bad_start_is_explained, server_stop),
        cmocka_unit_test_teardown(compressed_segments_are_served_like_any_other, server_stop),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
