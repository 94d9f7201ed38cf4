/* With no demangler, symbols stand as they are. */
#include "reader/demangle.h"

bool demangle(const char *symbol, char *name, size_t size)
{
    (void)symbol;
    (void)name;
    (void)size;
    return false;
}
