#include <cstddef>
#include <cstdint>
#include <new>

static volatile size_t too_much = SIZE_MAX / 4;
static char *volatile kept;

extern "C" bool run_plugin()
{
    kept = new char[7000];
    delete[] kept;
    kept = new char[5000];
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        return !new (std::nothrow) char[too_much];
    }
    return false;
}
