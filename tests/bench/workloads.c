#include "workloads.h"

#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPIN_DEPTH = 40, BUSY_THREADS = 64, IDLE_THREADS = 2000 };

/* A shorter gap is the loop itself. */
#define SHORTEST_GAP_NS 500
#define WINDOW_NS 4000000 /* one period at 250 Hz */

static double busy_until;

double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double cycles_per_ns(void)
{
    static double rate;
    if (rate == 0) {
        double start = seconds_now();
        uint64_t first = cycles_now();
        usleep(20000);
        rate = (double)(cycles_now() - first) / (1e9 * (seconds_now() - start));
    }
    return rate;
}

static int compare_values(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return count ? values[count / 2] : 0;
}

static void run_sql(sqlite3 *database, const char *sql)
{
    if (sqlite3_exec(database, sql, NULL, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
        exit(1);
    }
}

static double run_sqlite(double seconds)
{
    long rounds = 0;
    double start = seconds_now();
    for (; seconds_now() < start + seconds; rounds++) {
        sqlite3 *database;
        sqlite3_open(":memory:", &database);
        run_sql(
            database,
            "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, amount REAL);"
            "CREATE INDEX by_name ON t(name);"
            "INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
            "WHERE i < 10000) SELECT i, printf('name %d', i * 7919 % 3001), i % 97 / 3.0 FROM n;"
            "SELECT name, avg(amount) FROM t GROUP BY name ORDER BY 2 LIMIT 10;"
            "SELECT count(*) FROM t a JOIN t b USING (name) WHERE a.name LIKE '%1%';"
            "UPDATE t SET name = upper(name) WHERE id % 3 = 0; DELETE FROM t WHERE amount < 9");
        sqlite3_close(database);
    }
    return (double)rounds / (seconds_now() - start);
}

/* The share of one window of time that interruptions take from the thread. */
static double spin_one_window(void)
{
    uint64_t shortest = (uint64_t)(SHORTEST_GAP_NS * cycles_per_ns());
    uint64_t length = (uint64_t)(WINDOW_NS * cycles_per_ns());
    uint64_t taken = 0;
    uint64_t start = cycles_now();
    uint64_t last = start;
    while (last - start < length) {
        uint64_t gap = cycles_now() - last;
        taken += gap > shortest ? gap : 0;
        last += gap;
    }
    return (double)taken / (double)(last - start);
}

/* The share that signals take: a window's, less that of the next with signals blocked. The
 * machine's own interruptions vary by more than that from run to run. */
static double spin_two_windows(void)
{
    double with_signals = spin_one_window();
    uint64_t all = UINT64_MAX;
    uint64_t before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    spin_one_window(); /* a timer fires once more, and then waits for its signal to be taken */
    double without_signals = spin_one_window();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    spin_one_window();
    return with_signals - without_signals;
}

static double (*measure_window)(void) = spin_one_window;

/* Returns the share taken in the median window, which the machine's bursts of noise do not move. */
__attribute__((noinline)) static double spin(int depth, double seconds)
{
    if (depth > 0) {
        double share = spin(depth - 1, seconds);
        __asm__ volatile("");
        return share;
    }
    size_t most = 1 + (size_t)(seconds * 1e9 / WINDOW_NS);
    double *shares = calloc(most, sizeof *shares);
    if (!shares) {
        exit(1);
    }
    size_t count = 0;
    for (double end = seconds_now() + seconds; count < most && seconds_now() < end; count++) {
        shares[count] = measure_window();
    }
    double share = median_of(shares, count);
    free(shares);
    return share;
}

static void *stay_busy(void *unused)
{
    spin(SPIN_DEPTH, busy_until - seconds_now() > 0 ? busy_until - seconds_now() : 0);
    return unused;
}

static void *stay_idle(void *unused)
{
    while (pause() != 0) {
    }
    return unused;
}

static void start_threads(int count, void *(*run)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, run, NULL) != 0) {
            exit(1);
        }
    }
}

static void print_peak_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", 6) == 0) {
            printf("peak_kb %ld\n", atol(line + 6));
        }
    }
    if (status) {
        fclose(status);
    }
}

void run_workload(const char *name, double seconds, void (*on_warm)(void))
{
    cycles_per_ns();
    busy_until = seconds_now() + seconds;
    if (strcmp(name, "busy") == 0) {
        start_threads(BUSY_THREADS - 1, stay_busy);
    } else if (strcmp(name, "idle") == 0) {
        start_threads(IDLE_THREADS, stay_idle);
    } else if (strcmp(name, "signals") == 0) {
        measure_window = spin_two_windows;
    }
    if (strcmp(name, "sqlite") == 0) {
        run_sqlite(seconds / 5);
        on_warm();
        printf("rounds_per_second %f\n", run_sqlite(seconds * 4 / 5));
    } else {
        spin(SPIN_DEPTH, seconds / 5);
        on_warm();
        printf("share_taken %f\n", spin(SPIN_DEPTH, seconds * 4 / 5));
    }
    print_peak_memory();
}
