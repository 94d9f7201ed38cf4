#include "reader/code.h"

#include "format/format.h"
#include "reader/demangle.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

const struct logged_function *code_function(struct code_namer *namer,
                                            const struct logged_function *model)
{
    _Static_assert(sizeof *model == 3 * sizeof(void *) + 16, "a key must have no padding");
    bool is_new;
    return intern(&namer->functions, &namer->store->arena, model, sizeof *model, 0, &is_new);
}

static const char *demangled_name(struct code_namer *namer, const char *symbol)
{
    const char *name = pointer_map_get(&namer->names, (uintptr_t)symbol);
    if (name) {
        return name;
    }
    char text[FORMAT_MAX_STRING];
    name = demangle(symbol, text, sizeof text) ? store_text(namer->store, text) : symbol;
    return name && pointer_map_put(&namer->names, (uintptr_t)symbol, name) ? name : NULL;
}

static const char *name_of(struct code_namer *namer, const struct logged_function *function)
{
    if (function->symbol[0]) {
        return function->kind == FUNCTION_SCRIPT ? function->symbol
                                                 : demangled_name(namer, function->symbol);
    }
    if (!function->module) {
        return store_text(namer->store, "[unknown]");
    }
    char text[NAME_MAX + sizeof "+0xffffffffffffffff"];
    snprintf(text, sizeof text, "%.*s+0x%" PRIx64, NAME_MAX, function->module->name,
             function->start);
    return store_text(namer->store, text);
}

static const struct prof_function *named_function(struct code_namer *namer,
                                                  const struct logged_function *function)
{
    struct prof_function model = {
        .kind = (enum prof_code_kind)function->kind,
        .name = name_of(namer, function),
        .symbol = function->symbol,
        .module = function->module,
        .file = function->file,
        .line = function->line,
    };
    /* Two static functions may share a name. Where they were defined tells them apart and also
     * joins the copies of one; failing that, their addresses must. */
    bool needs_address = function->module && !function->file[0];
    return model.name ? store_function(namer->store, &model, needs_address ? function->start : 0)
                      : NULL;
}

static bool add_frame(struct code_namer *namer, struct location *location,
                      const struct logged_function *function, struct prof_frame model)
{
    model.function = named_function(namer, function);
    model.is_inlined = location->count > 0;
    const struct prof_frame *frame = model.function ? store_frame(namer->store, &model) : NULL;
    location->frames[location->count++] = frame;
    return frame != NULL;
}

static bool reserve_frames(struct code_namer *namer, struct location *location, int count)
{
    location->frames = arena_alloc(&namer->store->arena, (size_t)count * sizeof(void *));
    return location->frames != NULL;
}

static bool add_source_frames(struct code_namer *namer, struct location *location,
                              struct logged_function function, struct prof_frame frame)
{
    struct debug_info *info = &namer->debug_info;
    struct source_frame sources[MAX_SOURCE_FRAMES];
    uint64_t address = frame.address - frame.is_return_address;
    int count = debug_info_find(info, function.module, address, sources);
    if (count < 0) {
        return false;
    }
    if (count == 0) {
        return reserve_frames(namer, location, 1) && add_frame(namer, location, &function, frame);
    }
    count = namer->flags & PROF_READ_INLINES ? count : 1;
    bool is_good = reserve_frames(namer, location, count);
    for (int i = 0; is_good && i < count; i++) {
        if (i > 0 || !function.symbol[0]) {
            function.symbol = sources[i].symbol;
        }
        function.file = sources[i].defined_in_file;
        function.line = sources[i].defined_at_line;
        frame.file = sources[i].file;
        frame.line = sources[i].line;
        is_good = add_frame(namer, location, &function, frame);
    }
    return is_good;
}

static bool fill_location(struct code_namer *namer, struct location *location,
                          const struct logged_function *function, uint64_t position,
                          bool is_return_address)
{
    bool is_native = function->kind == FUNCTION_NATIVE;
    if (is_native && (namer->flags & PROF_READ_SCRIPT_ONLY)) {
        return true;
    }
    struct prof_frame frame = {.file = function->file};
    if (function->kind == FUNCTION_SCRIPT) {
        frame.line = position <= UINT32_MAX ? (uint32_t)position : 0;
    } else {
        frame.address = function->start + position;
        frame.offset = position;
        frame.is_return_address = is_return_address;
    }
    struct debug_info *info = &namer->debug_info;
    struct logged_function named = *function;
    bool is_in_file = is_native && named.module;
    if (is_in_file && !named.symbol[0] && (info->wants_lines || (namer->flags & PROF_READ_NAMES)) &&
        debug_info_name(info, named.module, named.start, &named.symbol) < 0) {
        return false;
    }
    if (is_in_file && info->wants_lines) {
        return add_source_frames(namer, location, named, frame);
    }
    return reserve_frames(namer, location, 1) && add_frame(namer, location, &named, frame);
}

const struct location *code_location(struct code_namer *namer,
                                     const struct logged_function *function, uint64_t position,
                                     bool is_return_address)
{
    uint64_t key[] = {(uintptr_t)function, position << 1 | is_return_address};
    bool is_new;
    struct location *location =
        intern(&namer->locations, &namer->store->arena, key, sizeof key, sizeof *location, &is_new);
    if (is_new && !fill_location(namer, location, function, position, is_return_address)) {
        return NULL;
    }
    return location;
}

void code_namer_clear(struct code_namer *namer)
{
    debug_info_close_modules(&namer->debug_info);
    list_clear(&namer->debug_info.directories);
    intern_clear(&namer->functions);
    intern_clear(&namer->locations);
    number_map_clear(&namer->names);
}
