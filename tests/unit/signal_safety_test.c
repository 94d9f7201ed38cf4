/* The objects that run in the signal handler may call only each other and what is listed here. */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>

#define OBJECTS "xargs -d '\\n' <" TEST_BINARY_DIR "/signal_safe_objects "

static const char allowed[] =
    /* Functions that take no lock and are no cancellation points. */
    " syscall clock_gettime pthread_self memcpy memset strlen __errno_location __stack_chk_fail"
    /* Data. */
    " __libc_stack_end _GLOBAL_OFFSET_TABLE_ all_rules ";

TEST(the_handler_calls_nothing_unsafe)
{
    char *defined = strdup(run_ok(OBJECTS "nm --defined-only -g | awk '{printf \" %%s \", $3}'"));
    char *needed = strdup(run_ok(OBJECTS "nm -u | awk '$1 == \"U\" {print $2}'"));
    require(defined && needed);
    assert_contains(defined, " handle_sampling_signal ");
    assert_contains(needed, "syscall");
    for (char *rest = needed, *name; (name = strsep(&rest, "\n")) && *name;) {
        char word[128];
        snprintf(word, sizeof word, " %s ", name);
        bool is_atomic = strncmp(name, "__aarch64_", strlen("__aarch64_")) == 0; /* libgcc's */
        if (!is_atomic && !strstr(defined, word) && !strstr(allowed, word)) {
            fail_msg("code in the handler uses %s", name);
        }
    }
    free(defined);
    free(needed);
}

TEST(the_handler_needs_no_lazy_binding)
{
    assert_lacks(run_ok(OBJECTS "readelf -rW | grep -E 'syscall|memcpy|tls_get_addr'"), "PLT32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handler_calls_nothing_unsafe),
        cmocka_unit_test(the_handler_needs_no_lazy_binding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
