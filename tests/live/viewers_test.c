/* No viewer can harm the host, or its other recordings. With an argument N, the storm has N
 * connections, and its figures are printed. */
#include "processes.h"
#include "waits.h"

#include "format/socket_place.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FROZEN_VIEWERS = 8, WARM_UP_CONNECTIONS = 200 };

static int storm_size = 500;
static bool prints_figures;

DEFINE_WORK(fresh_work)

struct usage {
    long descriptors; /* in the tables of all its threads */
    long memory_kib;
    long mappings;
};

static struct usage usage_of(pid_t pid)
{
    return (struct usage){
        .descriptors = atol(run_ok("ls /proc/%d/task/*/fd | grep -c '^[0-9]'", pid)),
        .memory_kib = atol(run_ok("awk '/^RssAnon/ {print $2}' /proc/%d/status", pid)),
        .mappings = atol(run_ok("wc -l < /proc/%d/maps", pid)),
    };
}

static void send_garbage(int connection)
{
    static const char garbage[16384] = "GET / HTTP/1.1\r\n\r\n\xff\x89p\r\n\n";
    while (send(connection, garbage, sizeof garbage, MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
    }
}

/* Closing with data unread is what the kernel does for a viewer that is killed. */
static void raise_storm(int connections)
{
    int frozen[FROZEN_VIEWERS];
    for (int i = 0; i < FROZEN_VIEWERS; i++) {
        frozen[i] = connect_to_socket("a.sock");
    }
    for (int i = 0; i < connections; i++) {
        int connection = connect_to_socket("a.sock");
        char some[10];
        if (i % 5 == 1) {
            send_garbage(connection);
        }
        if (i % 5 != 0) {
            assert_true(recv(connection, some, sizeof some, 0) > 0);
        }
        if (i % 5 == 2) {
            int thawed = frozen[i % FROZEN_VIEWERS];
            frozen[i % FROZEN_VIEWERS] = connection;
            connection = thawed;
        } else if (i % 5 == 3) {
            shutdown(connection, SHUT_RD);
        }
        close(connection);
    }
    for (int i = 0; i < FROZEN_VIEWERS; i++) {
        close(frozen[i]);
    }
}

/* Returns how long it took for a sample or a wait to come. */
static double watch_once(void)
{
    double began = now_seconds();
    int connection = connect_to_socket("a.sock");
    prof_reader *reader;
    require(prof_reader_new(PROF_READ_WALL, &reader) == 0);
    require(prof_reader_add_fd(reader, connection, NULL) == 0);
    const struct prof_event *event;
    do {
        require(prof_reader_next(reader, &event) == PROF_NEXT_EVENT);
    } while (event->type != PROF_EVENT_SAMPLE && event->type != PROF_EVENT_WAIT);
    double seconds = now_seconds() - began;
    prof_reader_close(reader);
    save_connection(connection, "rest.log");
    return seconds;
}

TEST(a_storm_of_viewers_leaves_the_host_as_it_was)
{
    pid_t host = start_host(PATIENT " healthy a.sock beside.log");
    double ready = now_seconds(); /* the server's thread has begun by now */
    raise_storm(WARM_UP_CONNECTIONS);
    watch_once();
    struct usage before = usage_of(host);
    raise_storm(storm_size);
    double first_data = watch_once();
    struct usage after = usage_of(host);
    /* The collector has a file open for a moment now and then. */
    eventually(usage_of(host).descriptors <= before.descriptors);
    double least_life = now_seconds() - ready;
    assert_int_equal(finish_process(host, SIGTERM), 0);

    struct answer server = ASK("beside.log", .thread = "server");
    if (prints_figures) {
        printf("%d connections in %.1f s: descriptors %ld -> %ld, memory %ld -> %ld KiB, mappings "
               "%ld -> %ld; next viewer's data after %.0f ms; the log beside covers %.1f%% of a "
               "thread, with %.0f ms at most between samples\n",
               storm_size, server.length, before.descriptors, after.descriptors, before.memory_kib,
               after.memory_kib, before.mappings, after.mappings, first_data * 1e3,
               100 * server.elapsed / server.length, server.longest_gap * 1e3);
    }
    assert_true(IS_SANITIZED || after.memory_kib <= before.memory_kib + 256 + storm_size / 50);
    assert_true(after.mappings <= before.mappings + 16);
    assert_between(server.elapsed, 0.97 * least_life, 1.03 * server.length);
    assert_true(ASK("beside.log").lost == 0);
    assert_int_equal(server.summary.missing_chunks + server.summary.damaged_bytes, 0);
    assert_int_equal(server.end_reason, PROF_END_EXIT);
}

static bool is_admitted(void)
{
    int connection = connect_to_socket("a.sock");
    bool has_place = has_data(connection);
    close(connection);
    return has_place;
}

TEST(when_every_place_is_taken_a_frozen_viewer_gives_way)
{
    pid_t host = start_host(PATIENT " healthy a.sock");
    int viewers[MAX_VIEWERS];
    for (int i = 0; i < MAX_VIEWERS; i++) {
        viewers[i] = connect_to_socket("a.sock");
        assert_true(has_data(viewers[i]));
    }
    eventually(is_admitted());
    assert_int_equal(finish_process(host, SIGTERM), 0);
    int dismissed = 0;
    for (int i = 0; i < MAX_VIEWERS; i++) {
        save_connection(viewers[i], "viewer.log");
        dismissed += ASK("viewer.log").end_reason != PROF_END_EXIT;
    }
    assert_int_equal(dismissed, 1);
}

static void *copy_connection(void *connection)
{
    FILE *file = fopen("steady.log", "we");
    char bytes[65536];
    for (ssize_t size; (size = read(*(int *)connection, bytes, sizeof bytes)) > 0;) {
        fwrite(bytes, 1, (size_t)size, file);
    }
    fclose(file);
    return NULL;
}

/* Each round brings some kilobytes of new strings. */
static void make_much_data(void)
{
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < PROF_MAX_REGION_DEPTH; i++) {
            char name[PROF_MAX_NAME + 1];
            snprintf(name, sizeof name, "%0*d", PROF_MAX_NAME, round * PROF_MAX_REGION_DEPTH + i);
            prof_region_begin(name);
        }
        fresh_work(5);
        assert_int_equal(prof_flush(), 0);
        for (int i = 0; i < PROF_MAX_REGION_DEPTH; i++) {
            prof_region_end();
        }
    }
}

static bool reads_fresh_data(prof_reader *reader)
{
    PROF_REGION("fresh");
    fresh_work(20);
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        if (event->tags->region_count && strcmp(event->tags->regions[0], "fresh") == 0) {
            return true;
        }
    }
    return false;
}

TEST(a_viewer_that_stops_reading_loses_only_its_own_data)
{
    prof_recording *listening;
    assert_int_equal(prof_listen("b.sock", NULL, &listening), 0);
    int frozen = connect_to_socket("b.sock");
    int steady = connect_to_socket("b.sock");
    assert_true(has_data(frozen) && has_data(steady));
    pthread_t copier = spawn(copy_connection, &steady);
    make_much_data();

    prof_reader *reader;
    require(prof_reader_new(PROF_READ_FOLLOW, &reader) == 0);
    require(prof_reader_add_fd(reader, frozen, NULL) == 0);
    eventually(reads_fresh_data(reader));
    assert_true(prof_reader_summarize(reader)->totals->loss_ns[PROF_LOSS_OUTPUT_FULL] > 0);
    assert_int_equal(prof_reader_summarize(reader)->damaged_bytes, 0);
    prof_reader_close(reader);

    assert_int_equal(prof_stop(listening), 0);
    join(copier);
    close(frozen);
    close(steady);
    assert_true(ASK("steady.log").lost == 0);
    assert_true(ASK("steady.log", .stack = "*;fresh_work").cpu > 1);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        storm_size = atoi(argv[1]);
        prints_figures = true;
        cmocka_set_test_filter("a_storm_*");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_storm_of_viewers_leaves_the_host_as_it_was, kill_processes),
        cmocka_unit_test_teardown(when_every_place_is_taken_a_frozen_viewer_gives_way,
                                  kill_processes),
        cmocka_unit_test(a_viewer_that_stops_reading_loses_only_its_own_data),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
