/* prof serve outlives a request for which it has too little memory. */
#include "exports/logs.h"
#include "exports/server.h"
#include "support/scratch.h"
#include "support/test.h"

#include <sys/socket.h>
#include <unistd.h>

enum { MIB = 1 << 20, MEMORY_MIB = 60 };

/* The answer to a request for which the process sends these bytes. */
static const char *answer_with(int host, const void *log, size_t size)
{
    int client = server_send("GET / HTTP/1.0\r\n\r\n");
    int viewer = accept(host, NULL, NULL);
    send(viewer, log, size, MSG_NOSIGNAL);
    close(viewer);
    return server_receive(client);
}

TEST(a_request_that_runs_out_of_memory_fails_by_itself)
{
    static char too_much[MEMORY_MIB * MIB];
    size_t size;
    char *log = read_file("shop.log", &size);
    int host = listen_as_host("host.sock");
    /* Else malloc keeps large freed blocks for their thread, and they still count to the limit. */
    setenv("MALLOC_MMAP_THRESHOLD_", "131072", 1);
    server_start("host.sock");
    server_limit_memory(sizeof too_much);
    for (int round = 0; round < 3; round++) {
        assert_contains(answer_with(host, too_much, sizeof too_much), "out of memory");
        assert_contains(answer_with(host, log, size), " 200 ");
    }
    close(host);
    free(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_request_that_runs_out_of_memory_fails_by_itself, server_stop),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
