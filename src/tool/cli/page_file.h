/* Writes the HTML view of the logs on the command line, for prof export and prof view. */
#ifndef PROF_CLI_PAGE_FILE_H
#define PROF_CLI_PAGE_FILE_H

#include "command/command.h"

extern const char *page_source_directory;
extern bool page_has_no_source;

#define PAGE_FILE_OPTIONS                                                                          \
    {"source-dir",           0,   "DIR", "look for the page's source lines here first",            \
     &page_source_directory, NULL},                                                                \
    {                                                                                              \
        "no-source", 0, NULL, "keep source lines out of the page", NULL, &page_has_no_source       \
    }

/* `path` is as for output_open. Returns an exit status, having said why. */
int page_file_write(const struct invocation *invocation, const char *path);

#endif
