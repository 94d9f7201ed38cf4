/* The source lines that the page holds. */
#ifndef PROF_EXPORT_PAGE_SOURCES_H
#define PROF_EXPORT_PAGE_SOURCES_H

#include "export/history.h"
#include "text/json.h"

/* Writes each site's file and line, and the text around them. The places must be by site. */
void page_write_sources(struct json *json, const struct history *history,
                        const struct export_source *source);

#endif
