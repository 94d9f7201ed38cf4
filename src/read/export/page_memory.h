/* Resident and live memory over time, for the page's timeline. */
#ifndef PROF_EXPORT_PAGE_MEMORY_H
#define PROF_EXPORT_PAGE_MEMORY_H

#include "export/source.h"
#include "text/json.h"

/* Adds the member "memory" to an open object. It sorts the source's readings. */
void page_write_memory(struct json *json, struct export_source *source, int64_t origin_ns);

#endif
