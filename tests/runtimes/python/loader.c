/* Runs Python as a program with plug-ins does: loader LIBPYTHON ARGUMENT... */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
    return !run || run(count - 1, arguments + 1) != 0 || dlclose(library) != 0;
}
