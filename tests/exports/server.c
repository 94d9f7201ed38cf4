#include "exports/server.h"

#include "exports/logs.h"
#include "support/scratch.h"
#include "support/test.h"

#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TEXT_SIZE = 1024, SHOP_SECONDS = 2 };

static pid_t server_pid;
static unsigned port;

static bool has_announced_port(void)
{
    static const char prefix[] = " at http://127.0.0.1:";
    char *words = read_file("server.err", NULL);
    const char *url = strstr(words, prefix);
    port = url && strchr(url, '\n') ? (unsigned)strtoul(url + strlen(prefix), NULL, 10) : 0;
    free(words);
    return port != 0;
}

void server_start(const char *arguments)
{
    char command[TEXT_SIZE];
    snprintf(command, sizeof command, "exec %s serve --port 0 %s 2>>server.err", PROF_PROGRAM,
             arguments);
    write_file("server.err", "", 0);
    char *shell[] = {"sh", "-c", command, NULL};
    require(posix_spawnp(&server_pid, shell[0], NULL, NULL, shell, environ) == 0);
    while (!has_announced_port()) {
        if (waitpid(server_pid, NULL, WNOHANG) != 0) {
            server_pid = 0;
            fail_msg("the server ended: %s", read_file("server.err", NULL));
        }
        usleep(5000);
    }
}

int server_stop(void **state)
{
    (void)state;
    int status = 0;
    if (server_pid != 0) {
        kill(server_pid, SIGTERM);
        waitpid(server_pid, &status, 0);
        server_pid = 0;
    }
    return status;
}

void server_limit_memory(size_t bytes)
{
    require(prlimit(server_pid, RLIMIT_DATA, &(struct rlimit){bytes, bytes}, NULL) == 0);
}

int listen_as_host(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 16) == 0);
    return fd;
}

unsigned server_port(void)
{
    return port;
}

int server_send(const char *request)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    assert_int_equal(send(fd, request, strlen(request), MSG_NOSIGNAL), strlen(request));
    return fd;
}

/* A server that refuses a request may reset the connection, so an error ends the answer too. */
const char *server_receive(int fd)
{
    static char *answer;
    size_t size;
    free(answer);
    FILE *out = open_memstream(&answer, &size);
    require(out);
    char block[4096];
    for (ssize_t count; (count = read(fd, block, sizeof block)) > 0;) {
        fwrite(block, 1, (size_t)count, out);
    }
    fclose(out);
    close(fd);
    return answer;
}

const char *server_get(const char *path)
{
    char request[TEXT_SIZE];
    snprintf(request, sizeof request, "GET %s HTTP/1.0\r\n\r\n", path);
    return server_receive(server_send(request));
}

static void format_time(char text[32], time_t seconds)
{
    struct tm fields;
    strftime(text, 32, "%Y%m%dT%H%M%S.000Z", gmtime_r(&seconds, &fields));
}

void write_shop_segment(const char *directory, int64_t age_seconds)
{
    time_t end = time(NULL) - age_seconds;
    char start_text[32];
    char end_text[32];
    char path[TEXT_SIZE];
    format_time(start_text, end - SHOP_SECONDS);
    format_time(end_text, end);
    snprintf(path, sizeof path, "%s/prof-%s-%s-100-000000.log", directory, start_text, end_text);
    mkdir(directory, 0700);
    write_shop_log(path, (end - SHOP_SECONDS) * INT64_C(1000000000));
}
