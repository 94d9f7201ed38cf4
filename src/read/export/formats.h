/* The formats that a log can be exported to. Each has a file of its own. */
#ifndef PROF_EXPORT_FORMATS_H
#define PROF_EXPORT_FORMATS_H

#include "export/source.h"

#include <stdio.h>

struct export_format {
    const char *name;
    const char *suffix;  /* of the files that are taken to mean this format */
    unsigned read_flags; /* that the source's reader must have */
    bool is_binary;
    /* Returns 0, or the reader's error with nothing written. Write errors stay in `out`.
     * It runs within a pool. */
    int (*write)(FILE *out, struct export_source *source);
};

extern const struct export_format callgrind_format;
extern const struct export_format firefox_format;
extern const struct export_format folded_format;
extern const struct export_format html_format;
extern const struct export_format pprof_format;
extern const struct export_format speedscope_format;
extern const struct export_format trace_format;

#endif
