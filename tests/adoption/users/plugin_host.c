/* Loads each plugin that it is given, uses the library through them in turn, and unloads them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

static volatile long sink;

#define DEFINE_SPIN(name, steps)                                                                   \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        for (long i = 0; i < (steps); i++) {                                                       \
            sink = sink + 1;                                                                       \
        }                                                                                          \
    }

DEFINE_SPIN(after_unloading, 100000000)
DEFINE_SPIN(while_paused, 100000001)

static int call(const char *plugin, const char *name, int argument)
{
    void *handle = dlopen(plugin, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        return puts(dlerror());
    }
    int result = ((int (*)(int))dlsym(handle, name))(argument);
    dlclose(handle);
    return result;
}

int main(int argc, char **argv)
{
    if (call(argv[1], "plugin_enable", open("plugin.log", O_WRONLY | O_CREAT | O_TRUNC, 0644)) !=
        0) {
        return 1;
    }
    call(argv[argc - 1], "plugin_region", 0);
    after_unloading();
    call(argv[argc - 1], "plugin_pause", 0);
    while_paused();
    return 0;
}
