/* Demangling with the C++ runtime, which knows C++ and, roughly, Rust's older scheme. */
#include "reader/demangle.h"

#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

bool demangle(const char *symbol, char *name, size_t size)
{
    /* Other text would be taken for a type: "f" is "float". */
    if (strncmp(symbol, "_Z", 2) != 0) {
        return false;
    }
    int status;
    char *text = __cxa_demangle(symbol, NULL, NULL, &status);
    bool fits = text && strlen(text) < size;
    if (fits) {
        memcpy(name, text, strlen(text) + 1);
    }
    free(text);
    return fits;
}
