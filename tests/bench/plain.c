/* A workload with no profiler in it, for others to record. Usage: plain [WORKLOAD SECONDS] */
#include "workloads.h"

#include <stdlib.h>

static void do_nothing(void)
{
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        run_workload(argv[1], atof(argv[2]), do_nothing);
    }
    return 0;
}
