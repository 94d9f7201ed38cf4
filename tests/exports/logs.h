/* Logs whose every number is known. Samples weigh 4 ms. */
#ifndef TESTS_EXPORTS_LOGS_H
#define TESTS_EXPORTS_LOGS_H

#include <stdint.h>

/*
 * Two seconds of "./shop --serve" in the wall-clock recording "all": 1.8 s of CPU in 425 samples,
 * and 3.8 s of wall time. The CPU-only recording "inner" holds 50 of the script's samples again.
 *
 *     main (100)     0 to 0.6 s   main;handle;parse    region request, type=get
 *                    to 1 s       main;handle;query    regions request and db, type=post
 *                    to 2 s       main;poll            waiting
 *     worker (101)   0 to 1 s     work;sleep           waiting
 *                    to 1.4 s     work;run;update;run;trace    update is script code, trace JIT
 *                    to 1.6 s     work;walk;walk;walk
 *                    to 1.7 s     [truncated];inflate
 *                    then 40 ms of [lost] and 60 ms of [unsampled]
 */
void write_shop_log(const char *path, int64_t start_ns);

/* The shop's CPU time as sorted folded stacks. */
#define SHOP_FOLDED                                                                                \
    "[lost] 40000000\n"                                                                            \
    "[truncated];inflate 100000000\n"                                                              \
    "[unsampled] 60000000\n"                                                                       \
    "main;handle;parse 600000000\n"                                                                \
    "main;handle;query 400000000\n"                                                                \
    "work;run;update;run;trace 400000000\n"                                                        \
    "work;walk;walk;walk 200000000\n"

/* All the names in a log of 10 samples of main;NAME. A thread has room for only a short one. */
#define HOSTILE_NAME "(1) </script><img src=x onerror=alert(1)><!--\"';\n\x1b[2J\xff\\ \xc3\xa9"
#define HOSTILE_THREAD "</script>\"\n\x1b[2J"

/* How they must be shown. */
#define INERT_THREAD "</script>\"\\x0a\\x1b[2J"
#define INERT_NAME "(1) </script><img src=x onerror=alert(1)><!--\"';\\x0a\\x1b[2J\\xff\\ \xc3\xa9"

/* Samples in main;parse, main;query and main;render. Each build has other addresses. */
struct run_shape {
    unsigned build;
    unsigned parse;
    unsigned query;
    unsigned render;
};
void write_run_log(const char *path, struct run_shape shape);

/*
 * A wall-clock log of 1.1 s of CPU time and 1 s of waits, and the script step.lua that it names.
 *
 *     main (100)     0.5 to 0.9 s   main;update;crunch         tenant=zeta
 *                    to 1.1 s       main;update                tenant=alpha, job=sync
 *                    to 1.3 s       main;ping;pong;ping;pong
 *                    to 1.4 s       main;LONG                  tenant=mid; a long C++ name
 *                    to 1.46 s      main;step                  on line 12
 *                    to 1.5 s       main;step;step             on lines 14 and 12
 *     worker (101)   0.5 to 0.9 s   work;update;lock           on a mutex that main holds
 *                    to 1 s         work                       waiting for a CPU
 *                    to 1.5 s       work;sleep                 blocked
 *     25 processes of sh, with one sample of `glob` each at 0.6 s
 */
void write_mill_log(const char *path);

/*
 * Half a second with waits and spans. Every pass is through the region "request".
 *
 *     main (100)     0 to 0.4 s     100 passes of one sample in main;handle;parse, route=/cart
 *                    to 0.44 s      one of route=/search: parse once, then query in the region db
 *                    0.492 s on     one that is unfinished, with two samples in spin
 *     worker (101)   0.4 to 0.5 s   one of route=/cart, in work;handle;lock on main's mutex
 */
void write_passes_log(const char *path);

/* 20 minutes in 300,000 samples, of main;parse and main;query in turn. Beside them one wait. */
void write_long_log(const char *path);

/* One sample on each of the first `count` lines of step.lua, and 1,000 on the last of them. */
void write_lines_log(const char *path, unsigned count);

/* 100,000 distinct stacks, 10 to 30 frames deep, of one sample each. */
void write_large_log(const char *path);

/* One sample, in a recursion that is 8,000 frames deep. */
void write_deep_log(const char *path);

/*
 * A cmocka group's set-up. It enters a scratch directory and writes shop.log, passes.log,
 * hostile.log, empty.log (a recording of nothing), before.log, and after.log, in which parse is
 * three times faster and render twice as slow.
 */
int logs_enter(void **state);
void write_common_logs(void);

#endif
