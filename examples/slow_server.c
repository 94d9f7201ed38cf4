/* A small HTTP server with its own load, in which one request in 200 is slow. To find out why:
 *
 *     prof record --spans -- ./slow_server
 *     prof report --regions
 *     prof diff --region request --slower-than 20ms
 *     prof report --region request --slowest 3
 *
 * Usage: slow_server [REQUESTS] */
#define _GNU_SOURCE
#include <prof/prof.h>

#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Keeps each step a function of its own, as it would be in a larger program. */
#define STEP __attribute__((noinline)) static

enum {
    CONNECTIONS = 2,
    DEFAULT_REQUESTS = 4000,
    PRODUCTS = 4000,
    AUDIT_BATCH = 200,
    LINE_SIZE = 128,
    SIGNING_ROUNDS = 700,
};

static int listener;
static struct sockaddr_in address = {.sin_family = AF_INET};
static long requests_per_connection;

struct worker {
    char audit[AUDIT_BATCH][LINE_SIZE];
    size_t audit_count;
    volatile unsigned signature;
};

STEP unsigned search_products(const char *query, unsigned count)
{
    unsigned matches = 0;
    for (unsigned product = 0; product < count; product++) {
        char name[LINE_SIZE];
        snprintf(name, sizeof name, "product %u, size %u", product * 7919, product % 48);
        matches += strstr(name, query) != NULL;
    }
    return matches;
}

STEP void sign_batch(struct worker *worker)
{
    const unsigned char *bytes = (const unsigned char *)worker->audit;
    unsigned hash = worker->signature;
    for (int round = 0; round < SIGNING_ROUNDS; round++) {
        for (size_t i = 0; i < sizeof worker->audit; i++) {
            hash = (hash ^ bytes[i]) * 16777619U;
        }
    }
    worker->signature = hash;
}

/* The request that happens to fill the batch pays for all of it. */
STEP void audit(struct worker *worker, const char *line)
{
    snprintf(worker->audit[worker->audit_count++], LINE_SIZE, "%s", line);
    if (worker->audit_count == AUDIT_BATCH) {
        sign_batch(worker);
        worker->audit_count = 0;
    }
}

STEP void handle_request(struct worker *worker, int connection, const char *line)
{
    PROF_REGION("request");
    char route[LINE_SIZE] = "";
    char query[LINE_SIZE] = "";
    sscanf(line, "GET %127[^?]?%127s", route, query);
    prof_label_set("route", route);
    audit(worker, line);

    prof_region_begin("search");
    unsigned matches =
        search_products(query, strcmp(route, "/search") ? PRODUCTS / 2 : PRODUCTS * 2);
    prof_region_end();

    PROF_REGION("reply");
    dprintf(connection, "HTTP/1.1 204 No Content\r\nMatches: %u\r\n\r\n", matches);
}

/* Reads the head of a message, and keeps its first line. Returns 0 at the end. */
static int read_head(FILE *stream, char first_line[LINE_SIZE])
{
    char line[LINE_SIZE];
    int has_line = fgets(first_line, LINE_SIZE, stream) != NULL;
    while (has_line && (has_line = fgets(line, sizeof line, stream) != NULL) && line[0] != '\r') {
    }
    return has_line;
}

static void *serve(void *worker)
{
    pthread_setname_np(pthread_self(), "worker");
    int connection = accept(listener, NULL, NULL);
    FILE *stream = connection < 0 ? NULL : fdopen(connection, "r");
    if (!stream) {
        err(1, "accept");
    }
    for (char line[LINE_SIZE]; read_head(stream, line);) {
        handle_request(worker, connection, line);
    }
    fclose(stream);
    return NULL;
}

static void *make_load(void *unused)
{
    pthread_setname_np(pthread_self(), "client");
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    FILE *stream = connection < 0 ? NULL : fdopen(connection, "r");
    if (!stream || connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
        err(1, "connect");
    }
    char line[LINE_SIZE];
    for (long i = 0; i < requests_per_connection; i++) {
        dprintf(connection, "GET %s?%ld HTTP/1.1\r\nHost: localhost\r\n\r\n",
                i % 3 ? "/cart" : "/search", i);
        if (!read_head(stream, line)) {
            errx(1, "the server has hung up");
        }
    }
    fclose(stream);
    return unused;
}

int main(int argc, char **argv)
{
    requests_per_connection =
        (argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_REQUESTS) / CONNECTIONS;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, CONNECTIONS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        err(1, "listen");
    }
    static struct worker workers[CONNECTIONS];
    pthread_t servers[CONNECTIONS];
    pthread_t clients[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        if (pthread_create(&servers[i], NULL, serve, &workers[i]) != 0 ||
            pthread_create(&clients[i], NULL, make_load, NULL) != 0) {
            errx(1, "a thread cannot be started");
        }
    }
    for (int i = 0; i < CONNECTIONS; i++) {
        pthread_join(clients[i], NULL);
        pthread_join(servers[i], NULL);
    }
    printf("served %ld requests\n", requests_per_connection * CONNECTIONS);
    return 0;
}
