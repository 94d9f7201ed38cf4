/* From outside, each frame is named by the code that was really there. */
#include "stage.h"

#define IN_PLUGIN "_start;*;hot_caller;plugin_entry;"

static void record(const char *steps)
{
    run_ok("%s bin/prof record --outside ./target %s", without_privilege(), steps);
    measure("prof.log");
}

static void require_reading_of_memory(void)
{
    skip_unless("! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope");
}

TEST(a_plugin_is_not_taken_for_the_one_that_had_its_address)
{
    record("load ./apple.so plugin 100 load ./berry.so plugin 200 load ./apple.so plugin 100");
    assert_between(seconds_in(IN_PLUGIN "hot_apple"), 0.16, 0.26);
    assert_between(seconds_in(IN_PLUGIN "hot_berry"), 0.16, 0.26);
}

TEST(a_file_that_is_rewritten_between_two_runs_is_read_again)
{
    pid_t shell =
        start_host("%s sh -c 'cp apple.so fruit.so; ./target load ./fruit.so ready await "
                   "plugin 100; cat berry.so >fruit.so; ./target load ./fruit.so plugin 100'",
                   without_privilege());
    run_to_end(shell, attach("--pid %d", shell));
    assert_between(seconds_in("*;hot_apple"), 0, 0.13);
    assert_between(seconds_in(IN_PLUGIN "hot_berry"), 0.07, 0.13);
}

TEST(each_program_of_a_process_has_its_own_recording)
{
    record("idlers 2 work 100 exec-from-thread load ./apple.so plugin 100");
    assert_between(seconds_in(WHOLE_HOT_STACK), 0.07, 0.13);
    assert_between(seconds_in(IN_PLUGIN "hot_apple"), 0.07, 0.13);
    assert_string_equal(run_ok("bin/prof dump prof.log | sed -n 's/^end.*reason=//p'"),
                        "\"exec\"\n\"exit\"\n");
}

TEST(a_replaced_program_keeps_its_names_and_a_replaced_library_gets_no_false_ones)
{
    require_reading_of_memory();
    pid_t target = start_target("load ./apple.so ready await work 100 plugin 100");
    run_ok("rm target && cp /bin/sh target && mv berry.so apple.so");
    run_to_end(target, attach("--pid %d", target));
    assert_has_stack(WHOLE_HOT_STACK);
    assert_has_stack(IN_PLUGIN "apple.so+0x*");
    assert_has_no_stack("*hot_berry*");
    assert_contains(run_ok("bin/prof info"), "whose file was deleted or replaced");
}

TEST(root_names_a_deleted_library_in_full)
{
    require_root();
    skip_unless("head -c1 /proc/$$/map_files/$(ls /proc/$$/map_files | head -1)");
    pid_t target = start_target("load ./apple.so ready await plugin 100");
    run_ok("rm apple.so");
    pid_t recorder = start_command("bin/prof record --pid %d", target);
    eventually(run("test -s prof.log")->status == 0);
    assert_string_equal(run_to_end(target, recorder)->notes, "");
    assert_has_stack(IN_PLUGIN "hot_apple");
}

TEST(a_perf_map_names_generated_code)
{
    require_reading_of_memory();
    record("generated 200");
    assert_has_stack("_start;*;hot_caller;made at run time");
}

/* At the same path, we have the other plugin. It is pid 1 to itself, and has a /tmp of its own. */
TEST(a_process_in_a_container_is_named_from_its_own_files)
{
    require_reading_of_memory();
    char probe[256];
    snprintf(probe, sizeof probe, "%s unshare -Urmpf mount -t tmpfs none /tmp",
             without_privilege());
    skip_unless(probe);
    pid_t container = start_host(
        "%s unshare -Urmpf sh -c 'mount -t tmpfs none /opt && cp target berry.so /opt && "
        "mount -t tmpfs none /tmp && cp /opt/berry.so /tmp/apple.so && "
        "exec /opt/target load /tmp/apple.so ready await plugin 100 generated 200'",
        without_privilege());
    assert_string_equal(run_to_end(container, attach("--pid %d", container))->notes, "");
    assert_has_stack(IN_PLUGIN "hot_berry");
    assert_has_stack("_start;*;hot_caller;made at run time");
}

TEST(a_program_goes_by_its_title)
{
    run_ok("bin/prof record --outside $PWD/target title 'db: ann 1234' work 300");
    assert_contains(run_ok("bin/prof report --by program"), "  db: ann\n");
    assert_contains(run("bin/prof report --region query")->err, "from outside has only CPU time");
}

TEST(a_stack_is_cut_at_the_depth_that_was_asked_for)
{
    run_ok("bin/prof record --outside --max-depth 3 ./target deep 100");
    measure("prof.log");
    assert_has_stack("\\[truncated];descend*;hot_caller;hot_leaf");
    assert_has_no_stack("*descend*;descend*;hot_caller;hot_leaf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(a_plugin_is_not_taken_for_the_one_that_had_its_address),
        STAGED_TEST(a_file_that_is_rewritten_between_two_runs_is_read_again),
        STAGED_TEST(each_program_of_a_process_has_its_own_recording),
        STAGED_TEST(a_replaced_program_keeps_its_names_and_a_replaced_library_gets_no_false_ones),
        STAGED_TEST(root_names_a_deleted_library_in_full),
        STAGED_TEST(a_perf_map_names_generated_code),
        STAGED_TEST(a_process_in_a_container_is_named_from_its_own_files),
        STAGED_TEST(a_program_goes_by_its_title),
        STAGED_TEST(a_stack_is_cut_at_the_depth_that_was_asked_for),
    };
    return cmocka_run_group_tests(tests, stage_set, scratch_leave);
}
