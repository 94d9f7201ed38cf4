/* Has libunwind search the table in a module's .eh_frame_hdr.
 *
 * The struct that describes such a table gained a word in the middle in libunwind 1.6, under the
 * same soname, and the library does not tell its version. So each layout is tried on a made-up
 * module, and one that finds its function is kept. The first search makes libunwind open a pipe, so
 * these calls are for a thread with descriptors of its own. Only one may call at a time. */
#ifndef PROF_UNWIND_TABLE_SEARCH_H
#define PROF_UNWIND_TABLE_SEARCH_H

#include "unwind/libunwind.h"

struct function_table {
    unw_word_t code_start;
    unw_word_t code_end;
    unw_word_t base; /* which the entries are relative to */
    unw_word_t entries;
    unw_word_t count;
};

/* False if the library found nothing with any layout. It must then not be used at all. */
bool table_search_works(const struct libunwind *library);

/* `argument` is for the accessors. */
bool table_search(const struct libunwind *library, const struct function_table *table,
                  unw_word_t address, unw_proc_info_t *info, int needs_unwind_info, void *argument);

#endif
