#include "text/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct short_text duration_text(uint64_t ns)
{
    struct short_text result;
    if (ns == 0) {
        snprintf(result.text, sizeof result.text, "0");
    } else if (ns < 1000) {
        snprintf(result.text, sizeof result.text, "%" PRIu64 " ns", ns);
    } else if (ns < 99950) {
        snprintf(result.text, sizeof result.text, "%.3g us", (double)ns / 1e3);
    } else if (ns < 999500) {
        snprintf(result.text, sizeof result.text, "%.0f us", (double)ns / 1e3);
    } else if (ns < 999950000) {
        snprintf(result.text, sizeof result.text, "%.1f ms", (double)ns / 1e6);
    } else {
        snprintf(result.text, sizeof result.text, "%.2f s", (double)ns / 1e9);
    }
    return result;
}

struct short_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text result;
    if (bytes < 1024) {
        snprintf(result.text, sizeof result.text, "%" PRIu64 " byte%s", bytes, plural(bytes));
        return result;
    }
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++) {
        amount /= 1024;
    }
    snprintf(result.text, sizeof result.text, "%.1f %s", amount, units[unit]);
    return result;
}

struct short_text share_text(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    /* Rounding must not turn "nearly all" into "all". */
    if (part < whole && percent > 99.9) {
        percent = 99.9;
    }
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.1f%%", percent);
    return result;
}

struct short_text clock_text(int64_t unix_ns)
{
    struct short_text result = {"?"};
    time_t seconds = (time_t)(unix_ns / 1000000000);
    struct tm fields;
    if (localtime_r(&seconds, &fields)) {
        size_t size = strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", &fields);
        int milliseconds = (int)(unix_ns % 1000000000 / 1000000);
        snprintf(result.text + size, sizeof result.text - size, ".%03d", milliseconds);
    }
    return result;
}

struct short_text least_duration_text(uint64_t ns, bool was_longer)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%s%.40s", was_longer ? ">" : "",
             duration_text(ns).text);
    return result;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
