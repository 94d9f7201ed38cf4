/* What debug information says about an address in a module. */
#ifndef PROF_READER_DEBUG_INFO_H
#define PROF_READER_DEBUG_INFO_H

#include "base/number_map.h"
#include "reader/list.h"
#include "reader/report.h"
#include "reader/store.h"

enum { MAX_SOURCE_FRAMES = 64 };

/* Its text is the store's. */
struct source_frame {
    const char *symbol;
    const char *defined_in_file;
    const char *file;
    uint32_t defined_at_line;
    uint32_t line;
};

struct debug_info {
    struct store *store;
    struct reporter *reporter;
    bool wants_lines;        /* if not, it only looks for symbols, on this machine and in silence */
    struct list directories; /* of the store's text */
    struct list modules;     /* by module id; opened at first use */
};

/*
 * Fills `frames` with the function at `address` and then the calls inlined there, outermost first.
 * Returns their number, 0 if nothing is known, or -ENOMEM.
 */
int debug_info_find(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    struct source_frame frames[MAX_SOURCE_FRAMES]);

/* If a symbol starts at `address`, sets `*symbol` to the store's text, and `*others` as a log has
 * them. Returns 0 or -ENOMEM. */
int debug_info_name(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    const char **symbol, const char **others);

void debug_info_close_modules(struct debug_info *info);

#endif
