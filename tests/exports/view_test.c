/* prof view, and what a page holds of source files. */
#include "exports/logs.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define NO_DESKTOP "env -u DISPLAY -u WAYLAND_DISPLAY -u BROWSER TMPDIR=\"$PWD\" "
#define VIEW " " PROF_PROGRAM " view "

TEST(without_a_browser_it_prints_the_address_of_a_private_file)
{
    const char *out = run_ok(NO_DESKTOP VIEW "shop.log");
    char path[1024];
    require(sscanf(out, "file://%1023s", path) == 1);
    assert_string_equal(run_ok("stat -c %%a %s", path), "600\n");
    run_ok("grep -q '\"query\",' %s && rm %s", path, path);

    assert_contains(run_ok(NO_DESKTOP VIEW "-o 'a b#\"$.html' shop.log"), "/a%20b%23%22%24.html\n");
}

TEST(the_browser_gets_the_address)
{
    static const char *const settings[] = {
        "BROWSER=bin/xdg-open",
        "BROWSER='missing:false:bin/xdg-open %s'",
        "DISPLAY=:9 PATH=\"bin:$PATH\"",
        "WAYLAND_DISPLAY=w PATH=\"bin:$PATH\"",
    };
    run_ok("mkdir bin && mkfifo opened && printf '#!/bin/sh\\necho \"$*\" >opened\\n' >bin/xdg-open"
           " && chmod +x bin/xdg-open");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        run_ok(NO_DESKTOP "%s" VIEW "-o page.html shop.log >printed & "
                          "cat opened >given && wait $! && cmp printed given",
               settings[i]);
    }
}

TEST(a_browser_that_stays_open_is_not_waited_for)
{
    run_ok("mkfifo quit");
    assert_contains(run_ok(NO_DESKTOP "BROWSER='cat quit #'" VIEW "-o page.html shop.log | cat"),
                    "file://");
    run_ok("echo >quit");
}

TEST(failures_are_explained_and_leave_no_file)
{
    const struct command_result *result = run(NO_DESKTOP VIEW "missing.log");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "missing.log");
    assert_int_not_equal(run("ls prof-*.html")->status, 0);
    assert_contains(run("TMPDIR=missing" VIEW "shop.log")->err, "-o can name another place");
    assert_contains(run(NO_DESKTOP VIEW "--source-dir missing shop.log")->err, "source files");
    assert_int_equal(run(VIEW "-o - shop.log")->status, 2);
    /* On a busy machine a browser may take too long to fail, and pass for one that stays open. */
    run_ok("for try in $(seq 20); do BROWSER=false" VIEW "-o page.html shop.log 2>&1 | "
           "grep -q 'false did not open the page' && exit; done; false");
}

static const char *page_of(const char *arguments)
{
    return run_ok(PROF_PROGRAM " export --format html %s", arguments);
}

TEST(a_page_holds_only_the_lines_near_those_with_time)
{
    write_mill_log("mill.log");
    assert_contains(page_of("mill.log"), "spin(n)");
    assert_lacks(page_of("mill.log"), "secret =");
    assert_lacks(page_of("--no-source mill.log"), "spin(n)");
    assert_lacks(page_of("--thread worker mill.log"), "spin(n)");

    run_ok("mkdir moved && mv step.lua moved && mkfifo step.lua");
    assert_contains(page_of("mill.log"), "cannot read step.lua");
    assert_contains(page_of("--source-dir moved mill.log"), "spin(n)");
    run_ok("rm step.lua");
}

TEST(source_is_bounded_and_the_heaviest_lines_come_first)
{
    write_lines_log("lines.log", 30000);
    run_ok("seq -f 'text%%g %0300d' 40000 >step.lua", 0);
    run_ok(PROF_PROGRAM " export -o lines.html lines.log");
    assert_string_equal(run_ok("grep -o '\"text[0-9]' lines.html | wc -l"), "20000\n");
    run_ok("grep -Eq '\"text30000 0{230}\\.\\.\\.\"' lines.html");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_browser_it_prints_the_address_of_a_private_file),
        cmocka_unit_test(the_browser_gets_the_address),
        cmocka_unit_test(a_browser_that_stays_open_is_not_waited_for),
        cmocka_unit_test(failures_are_explained_and_leave_no_file),
        cmocka_unit_test(a_page_holds_only_the_lines_near_those_with_time),
        cmocka_unit_test(source_is_bounded_and_the_heaviest_lines_come_first),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
