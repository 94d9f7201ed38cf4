/* Writes the browser tests' logs into the working directory. */
#include "exports/logs.h"

int main(void)
{
    write_common_logs();
    write_large_log("large.log");
    write_deep_log("deep.log");
    return 0;
}
