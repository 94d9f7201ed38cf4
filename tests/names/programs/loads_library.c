/* loads_library kept|unlinked|open-memfd|closed-memfd: runs library.so, or a copy that goes away.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    const char *way = arguments[count - 1];
    char path[64] = "./library.so";
    int copy = -1;
    if (strstr(way, "memfd")) {
        copy = memfd_create("plugin", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    } else if (strcmp(way, "unlinked") == 0) {
        snprintf(path, sizeof path, "./copy.so");
        copy = open(path, O_WRONLY | O_CREAT, 0755);
    }
    if (copy >= 0 && sendfile(copy, open("library.so", O_RDONLY), NULL, 1 << 20) <= 0) {
        return 1;
    }
    void *library = dlopen(path, RTLD_NOW);
    if (copy >= 0 && strcmp(way, "open-memfd") != 0) {
        close(copy);
    }
    unlink("copy.so");
    void (*entry)(void);
    *(void **)&entry = dlsym(library, "entry");
    entry();
    return 0;
}
