/* The real screen of prof top. */
#include "processes.h"
#include "terminal.h"

#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TOP PROF_PROGRAM " top --interval 100ms "
#define YELLOW "\033[33m"
#define RED "\033[31m"

static void quit(void)
{
    press("q");
    await_screen("exit 0*");
}

/* The stall may be over before the key gets there. */
static bool freezes_during_stall(void)
{
    await_screen(
        "*\nworker-? (*) has waited *1.?? s for a mutex held by refresher (*)\n*"
        "\n! *worker-? *on a mutex *1.?? s  order *look_up_price, held by refresher\n*"
        "\nworker-? (*): on a mutex for *, region order, queue=worker-?\n"
        "*pthread_mutex_lock*look_up_price*handle_order*run_worker*"
        "\nheld by refresher (*): blocked for *, region refresh\n*fetch_prices*refresh_prices*");
    press("f");
    if (strstr(await_screen("*FROZEN*"), "has waited")) {
        return true;
    }
    press("f");
    return false;
}

TEST(the_examples_stall_is_diagnosed_while_it_lasts)
{
    pid_t host = start_host(STALL_EXAMPLE " 60");
    terminal_open(TOP "%d", host);
    await_screen("stall (pid *): live, data 0.? s old, nothing lost\n*");
    press("3");
    eventually(freezes_during_stall());
    assert_contains(screen_text(true), RED);
    press("Right");
    await_selection("refresher       blocked");
    quit();
}

TEST(a_viewer_that_comes_late_sees_the_deadlock)
{
    pid_t host = start_host(PATIENT " deadlock auto");
    usleep(200000);
    terminal_open(PROF_PROGRAM " stream %d | NO_COLOR=1 " TOP "-", host);
    await_screen("*\nDEADLOCK: *wards (*) has waited >* for a mutex held by *wards (*");
    press("3");
    await_screen("*! *wards *DEADLOCK*take_both*! *wards *DEADLOCK*! *bystander *on a mutex*held "
                 "by upwards*");
    assert_lacks(screen_text(true), RED);
    assert_lacks(screen_text(true), YELLOW);
    finish_process(host, SIGKILL);
    await_screen("*: ended, *DEADLOCK*");
    quit();
}

TEST(a_spinning_thread_stands_out)
{
    terminal_open(TOP "--view threads %d", start_host(PATIENT " spin auto"));
    await_screen("*spinner (*) has spun for * in poll_for_ever*! *spinner *spinning *handshake "
                 "*poll_for_ever*");
    quit();
}

static void check_flat_view(void)
{
    await_screen("*CPU time in the last*, by own\n*FUNCTION\n*heavy_part*side_job*");
    press("s s");
    await_screen("*by name*a_light_part*do_request*heavy_part*");
    press("s w");
    await_screen("*wall time*sigtimedwait*");
    press("w c");
    await_screen("*CPU time in all *");
    press("- - -");
    await_screen("*CPU time in the last 1.00 s*");
    press("c");
}

static void check_filters(void)
{
    static const char *const filters[][3] = {
        {"t helper Enter", "*thread helper,*side_job*", "heavy_part"},
        {"r 'req*' Enter", "*region req?,*heavy_part*", "side_job"},
        {"l route=/cart Enter", "*label route=/cart,*heavy_part*", "side_job"},
        {"/ LIGHTx BSpace Enter", "*search LIGHT,*a_light_part*", "heavy_part"},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        press(filters[i][0]);
        assert_lacks(await_screen(filters[i][1]), filters[i][2]);
        await_screen("*q quit*");
        press("Escape");
        await_screen("*heavy_part*");
        await_screen("*side_job*");
    }
    press("t nobody");
    await_screen("*Nothing matches.*thread: nobody_*");
    press("Escape");
    await_screen("*heavy_part*");
}

static void await_refresh(void)
{
    const char *summary = strstr(screen_text(false), " in all ");
    require(summary);
    char before[32];
    snprintf(before, sizeof before, "%.16s", summary);
    await_screen_without(before);
}

static void check_tree(void)
{
    press("h");
    await_screen("*2 tree]*- serve_requests*- do_request*heavy_part*a_light_part*");
    await_selection("heavy_part");
    press("Left Left");
    await_screen("*+ do_request*");
    await_refresh();
    assert_lacks(await_screen("*+ do_request*"), "heavy_part");
    await_selection("do_request");
    press("Right Right Down");
    await_refresh();
    await_selection("a_light_part");
}

static void check_freezing(void)
{
    press("f");
    char *frozen = strdup(strchr(await_screen("*FROZEN*"), '\n'));
    require(frozen);
    await_screen("*FROZEN, data [1-9]*");
    assert_string_equal(strchr(screen_text(false), '\n'), frozen);
    free(frozen);
    press("f");
    await_screen("*: live, data 0.? s old, nothing lost*");
}

static void check_sizes(void)
{
    press("?");
    await_screen("*follow the hot path*Any key goes back*");
    press("x 1");
    resize(34, 8);
    await_screen("live, data*\n   OWN  TOTAL  FUNCTION\n*%  heavy_part*\n? help*");
    for (int size = 1; size < 14; size += 3) {
        resize(size, size / 2 + 1);
        press("Tab End");
    }
    press("1 Home");
    resize(140, 40);
    await_screen("patient (pid*heavy_part  patient\n*f freeze*");
}

TEST(the_keys_do_what_the_help_says)
{
    terminal_open(TOP "%d", start_host(PATIENT " healthy auto"));
    check_flat_view();
    check_filters();
    check_tree();
    check_freezing();
    check_sizes();
    quit();
}

TEST(it_reconnects_by_itself_and_shows_how_old_its_data_is)
{
    pid_t host = start_host(PATIENT " healthy a.sock");
    terminal_open(TOP "a.sock");
    await_screen("*live*heavy_part*");
    finish_process(host, SIGKILL);
    await_screen("*reconnecting, data 0.[3-9] s old*its process has ended*heavy_part*");
    host = start_host(PATIENT " spin a.sock");
    char pattern[64];
    snprintf(pattern, sizeof pattern, "patient (pid %d): live*poll_for_ever*", host);
    await_screen(pattern);
    quit();
}

TEST(it_follows_a_growing_file_and_its_successor)
{
    pid_t host = start_host(PATIENT " healthy auto grows.log");
    terminal_open(TOP "--cumulative grows.log");
    await_screen("*following, data 0.? s old*heavy_part*");
    await_refresh();
    finish_process(host, SIGTERM);
    await_screen("*: ended, *heavy_part*");
    assert_int_equal(rename("grows.log", "grows.log.old"), 0);
    start_host(PATIENT " odd-names auto grows.log");
    press("3 / odd_region Enter");
    await_screen(
        "*following*\\\\x1b[[]2J%s\\\\x0d *blocked*\\\\x07\xe6\x97\xa5\xe6\x9c\xac\\\\xff\\\\x0a*");
    quit();
}

TEST(it_shows_damage)
{
    pid_t host = start_host(PATIENT " healthy auto whole.log");
    finish_process(host, SIGTERM);
    run_ok("(cat whole.log; echo some bytes that belong to no chunk at all; cat whole.log) > "
           "damaged.log");
    terminal_open(TOP "damaged.log");
    await_screen("*DAMAGED 42 *");
    quit();
}

static int clean_up(void **state)
{
    terminal_close();
    return kill_processes(state);
}

int main(void)
{
    if (system("command -v tmux >/dev/null") != 0) {
        exit_skipped("tmux is missing");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_examples_stall_is_diagnosed_while_it_lasts, clean_up),
        cmocka_unit_test_teardown(a_viewer_that_comes_late_sees_the_deadlock, clean_up),
        cmocka_unit_test_teardown(a_spinning_thread_stands_out, clean_up),
        cmocka_unit_test_teardown(the_keys_do_what_the_help_says, clean_up),
        cmocka_unit_test_teardown(it_reconnects_by_itself_and_shows_how_old_its_data_is, clean_up),
        cmocka_unit_test_teardown(it_follows_a_growing_file_and_its_successor, clean_up),
        cmocka_unit_test_teardown(it_shows_damage, clean_up),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
