/* A service with a leak on one of its routes. All routes allocate in the same function, so only the
 * label tells them apart:
 *
 *     prof record --heap --dir profiles -- ./leak
 *     prof report --metric live --by label:route profiles */
#include <prof/prof.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REPLY_SIZE = 16 * 1024, CACHED_REPLIES = 256 };

static char *volatile last_reply;

__attribute__((noinline)) static char *render_reply(int request)
{
    char *reply = malloc(REPLY_SIZE);
    if (reply) {
        memset(reply, request, REPLY_SIZE);
    }
    return last_reply = reply;
}

__attribute__((noinline)) static void handle_request(int request)
{
    static const char *const routes[] = {"/search", "/cart", "/export"};
    static char *cache[CACHED_REPLIES];
    int route = request % 3;
    prof_label_set("route", routes[route]);
    char *reply = render_reply(request);
    if (route == 0) {
        free(cache[request % CACHED_REPLIES]);
        cache[request % CACHED_REPLIES] = reply;
    } else if (route == 1) {
        free(reply);
    }
    prof_label_set("route", NULL); /* NOLINT(clang-analyzer-unix.Malloc): this is the leak */
}

int main(int argc, char **argv)
{
    time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 10);
    for (int request = 0; time(NULL) <= end; request++) {
        handle_request(request);
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    return 0;
}
