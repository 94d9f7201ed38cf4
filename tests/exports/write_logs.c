/* Writes the browser tests' logs into the working directory. */
#include "exports/logs.h"

int main(void)
{
    write_common_logs();
    write_large_log("large.log");
    write_deep_log("deep.log");
    write_mill_log("mill.log");
    write_long_log("long.log");
    return 0;
}
