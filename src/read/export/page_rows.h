/* The page's table of time: who spent how much in which stack, and when. */
#ifndef PROF_EXPORT_PAGE_ROWS_H
#define PROF_EXPORT_PAGE_ROWS_H

#include "export/history.h"
#include "text/json.h"

/* Times are written from `origin_ns` on. This uses up the history's moments. Returns the text of
 * the pieces, which goes at the end of the page. */
const char *page_write_rows(struct json *json, struct history *history, int64_t origin_ns);

#endif
