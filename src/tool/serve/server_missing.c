#include "command/message.h"
#include "serve/server.h"

int server_run(const struct service *service, const char *address, unsigned port)
{
    (void)service;
    (void)address;
    (void)port;
    return fail_with("this prof was built without libmicrohttpd, so it cannot serve");
}
