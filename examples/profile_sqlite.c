/* Profiles a real workload: loading, indexing and querying an SQLite database. */
#include <prof/prof.h>

#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static void run_sql(sqlite3 *database, const char *sql)
{
    char *problem;
    if (sqlite3_exec(database, sql, NULL, NULL, &problem) != SQLITE_OK) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void load_orders(sqlite3 *database)
{
    PROF_REGION("load");
    run_sql(database,
            "CREATE TABLE orders AS"
            "  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600000)"
            "  SELECT i AS id, printf('customer %d', i * 7919 % 50021) AS customer,"
            "         i * 31 % 997 / 10.0 AS amount FROM n");
}

static void build_index(sqlite3 *database)
{
    PROF_REGION("index");
    run_sql(database, "CREATE INDEX by_customer ON orders(customer)");
}

static void run_queries(sqlite3 *database)
{
    PROF_REGION("query");
    run_sql(database,
            "SELECT customer, sum(amount) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 10;"
            "SELECT count(DISTINCT upper(customer)) FROM orders WHERE customer LIKE '%7%'");
}

int main(int argc, char **argv)
{
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK) {
        return 1;
    }
    int log = open(argc > 1 ? argv[1] : "prof.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    struct prof_options options = PROF_OPTIONS_INIT;
    options.hz = 1000;
    if (prof_enable(log, &options) < 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    load_orders(database);
    build_index(database);
    run_queries(database);
    if (prof_disable(log) < 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    return sqlite3_close(database);
}
