/* What the profile page and the comparison page share. page/model/data.js describes the data. */
#ifndef PROF_EXPORT_PAGE_H
#define PROF_EXPORT_PAGE_H

#include "export/source.h"
#include "export/stack_tree.h"
#include "text/json.h"

/* The page around its data and pieces; embed.cmake makes these from the files in page/. */
extern const unsigned char page_start[];
extern const unsigned char page_middle[];
extern const unsigned char page_end[];

/* The members of the data's object go between these two. */
struct json page_begin(FILE *out, const struct export_source *source);
void page_finish(struct json *json, const char *pieces); /* see page_periods.c */

/* `functions` has one for each of the tree's places. */
void page_write_stacks(struct json *json, const struct stack_tree *tree,
                       const struct prof_function *const *functions);

#endif
