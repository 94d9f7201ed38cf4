/* A C program, so that no operator new is in sight until its plugin brings one for itself. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

int main(int count, char **arguments)
{
    void *plugin = count == 2 && !dlerror() ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    void *address = plugin ? dlsym(plugin, "run_plugin") : NULL;
    bool (*run_plugin)(void);
    memcpy(&run_plugin, &address, sizeof address);
    return address && run_plugin() && dlclose(plugin) == 0 ? 0 : 1;
}
