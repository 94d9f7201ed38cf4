/* A plugin that has the library in it, or links it. */
#include <prof/prof.h>

int plugin_enable(int fd)
{
    return prof_enable(fd, 0);
}

int plugin_pause(int result)
{
    prof_pause();
    return result;
}

int plugin_region(int result)
{
    prof_region_begin("from the plugin");
    return result;
}
