/* Node.js, which knows nothing of libprof. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

/* The callers run too seldom to be compiled, so they are interpreted and inline nothing. */
static const char program[] =
    "function hotLoop(n) {\n"
    "  let x = 0;\n"
    "  for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003;\n"
    "  return x;\n"
    "}\n"
    "function middle() { let s = 0; for (let i = 0; i < 4; i++) s += hotLoop(5e6); return s; }\n"
    "function outer() { let s = 0; for (let i = 0; i < 4; i++) s += middle(); return s; }\n"
    "outer();\n"
    "console.log(process.pid);\n";

TEST(the_hot_function_is_named_under_its_callers)
{
    write_file("app.js", program, strlen(program));
    long pid = strtol(run_ok(PROF_PROGRAM " record -- node --perf-basic-prof app.js"), NULL, 10);
    run_ok("rm /tmp/perf-%ld.map", pid);
    measure("prof.log");
    const char *whole = "_start;*node::*;*outer *app.js:7*;*middle *app.js:6*;*hotLoop *app.js:1*";
    assert_has_stack(whole);
    assert_between(seconds_in(whole) / seconds_in("*hotLoop*"), 0.97, 1.001);
    assert_contains(run_ok(PROF_PROGRAM " report --script-only prof.log | grep -m1 app.js"),
                    "hotLoop");
}

int main(void)
{
    if (system("node --version >/dev/null 2>&1") != 0) {
        exit_skipped("node is missing");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hot_function_is_named_under_its_callers),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
