/* When the time of the page's rows was spent. */
#ifndef PROF_EXPORT_PAGE_PERIODS_H
#define PROF_EXPORT_PAGE_PERIODS_H

#include "export/history.h"
#include "text/json.h"

struct placed_moment {
    const struct moment *moment;
    uint32_t group;
    uint32_t row;
};

static inline bool moment_is_sample(const struct moment *moment)
{
    return moment->type == PROF_EVENT_SAMPLE || moment->type == PROF_EVENT_LIVE ||
           (moment->type == PROF_EVENT_ALLOCATION && moment->number);
}

/* `moments` are all of the history's, in order of group and time. Returns the text of the pieces.
 */
const char *page_write_periods(struct json *json, const struct history *history,
                               const struct placed_moment *moments, uint32_t row_count,
                               int64_t origin_ns);

#endif
