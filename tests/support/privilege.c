#include "support/privilege.h"

#include "support/command.h"

#include <unistd.h>

void copy_programs_here(void)
{
    run_ok("mkdir -p bin " PROF_LIBDIR " && cp " PROF_PROGRAM " bin");
    run_ok("cp -a " TEST_BINARY_DIR "/../" PROF_LIBDIR "/libprof*.so* " PROF_LIBDIR);
    run_ok("chmod -R a+rX . && chmod 777 .");
}

const char *without_privilege(void)
{
    return getuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : "";
}
