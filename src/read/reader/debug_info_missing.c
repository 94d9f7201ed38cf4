/* Without libdw, the log's own names stand. */
#include "reader/debug_info.h"

int debug_info_find(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    struct source_frame frames[MAX_SOURCE_FRAMES])
{
    (void)module;
    (void)address;
    (void)frames;
    if (info->modules.count > 0) {
        return 0;
    }
    report_warning(info->reporter, "this libprof was built without libdw, so it shows no source "
                                   "lines or inlined calls");
    return list_push(&info->modules, NULL) ? 0 : fail_no_memory();
}

int debug_info_name(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    const char **symbol, const char **others)
{
    (void)info;
    (void)module;
    (void)address;
    (void)symbol;
    (void)others;
    return 0;
}

void debug_info_close_modules(struct debug_info *info)
{
    list_clear(&info->modules);
}
