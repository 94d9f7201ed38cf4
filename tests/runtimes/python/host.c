/* Embeds Python, and records it to the standard output: host FLAGS CODE. */
#include <Python.h>

#include <prof/prof.h>

int main(int count, char **arguments)
{
    if (count != 3) {
        return 2;
    }
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = strcmp(arguments[1], "PROF_PYTHON") == 0 ? PROF_PYTHON : 0;
    int result = prof_enable(1, &options);
    for (int life = 0; life < 2; life++) {
        Py_Initialize();
        result |= PyRun_SimpleString(arguments[2]);
        result |= Py_FinalizeEx();
    }
    return result != 0 || prof_disable(1) != 0;
}
