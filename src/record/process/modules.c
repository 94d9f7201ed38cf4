#include "process/modules.h"

#include "base/memory.h"
#include "process/startup_modules.h"

#include <string.h>

/* A plugin that comes and goes keeps its rules until this many others have been met. */
enum { NEW_MODULES_BETWEEN_SWEEPS = 32 };

static unsigned added_since_sweep;

static struct module *module_of(const struct code_range *range)
{
    return (struct module *)(uintptr_t)range;
}

/* Relaxed in both: only this thread stores. */
static uint32_t id_limit(void)
{
    return atomic_load_explicit(&code_map.transient_id_limit, memory_order_relaxed);
}

static uint64_t key_of(uint32_t id)
{
    return atomic_load_explicit(&code_map.transient_keys[id], memory_order_relaxed);
}

bool modules_open(void)
{
    const struct startup_modules *startup = startup_modules();
    code_map.last_permanent = startup->last;
    code_map.find_object = startup->find_object;
    code_map.permanent = memory_alloc(startup->count * sizeof(struct code_range *));
    if (!code_map.permanent || !rules_open()) {
        modules_close();
        return false;
    }
    for (size_t i = 0; i < startup->count; i++) {
        const struct startup_module *loaded = &startup->list[i];
        struct module *module = module_create(loaded->start, loaded->end, loaded->path);
        if (!module) {
            modules_close();
            return false;
        }
        code_map.permanent[code_map.permanent_count++] = &module->range;
    }
    return true;
}

void modules_reset_after_fork(void)
{
    for (uint32_t id = 1; id < id_limit(); id++) {
        atomic_store_explicit(&code_map.transient_keys[id], 0, memory_order_relaxed);
        code_map.transient[id] = NULL;
    }
    atomic_store_explicit(&code_map.transient_id_limit, 0, memory_order_relaxed);
    code_map.permanent = NULL;
    code_map.permanent_count = 0;
    added_since_sweep = 0;
    rules_reset_after_fork();
}

void modules_close(void)
{
    for (size_t i = 0; code_map.permanent && i < code_map.permanent_count; i++) {
        module_destroy(module_of(code_map.permanent[i]));
    }
    for (uint32_t id = 1; id < id_limit(); id++) {
        module_destroy(module_of(code_map.transient[id]));
    }
    memory_free(code_map.permanent, startup_modules()->count * sizeof(struct code_range *));
    rules_close();
    modules_reset_after_fork();
}

bool modules_spare_file(void)
{
    for (uint32_t id = 1; id < id_limit(); id++) {
        if (module_spare_file(module_of(code_map.transient[id]))) {
            return true;
        }
    }
    for (size_t i = 0; i < code_map.permanent_count; i++) {
        if (module_spare_file(module_of(code_map.permanent[i]))) {
            return true;
        }
    }
    return false;
}

static const struct code_range *add_transient(const struct sighting *sighting)
{
    uint64_t key = transient_key(sighting->start, sighting->fingerprint);
    uint32_t free_id = id_limit() ? id_limit() : 1;
    for (uint32_t id = 1; id < id_limit(); id++) {
        if (key_of(id) == key) {
            return code_map.transient[id];
        }
        if (!code_map.transient[id] && id < free_id) {
            free_id = id;
        }
    }
    added_since_sweep++;
    struct module *module = free_id < MAX_TRANSIENT_MODULES
                                ? module_create(sighting->start, sighting->end, sighting->path)
                                : NULL;
    if (!module) {
        return NULL;
    }
    module->range.transient_id = (uint16_t)free_id;
    module->image.fingerprint = sighting->fingerprint;
    module->image.may_be_unloaded = true;
    code_map.transient[free_id] = &module->range;
    atomic_store(&code_map.transient_keys[free_id], key); /* pairs with find_transient */
    if (free_id >= id_limit()) {
        atomic_store_explicit(&code_map.transient_id_limit, free_id + 1, memory_order_relaxed);
    }
    return &module->range;
}

struct module *modules_find(struct code_view *view, uintptr_t address)
{
    if (!code_map_find_permanent(address)) {
        struct sighting *sighting = code_view_find_sighting(view, address);
        if (sighting && !sighting->range) {
            sighting->range = add_transient(sighting);
        }
    }
    return module_of(code_view_find(view, address));
}

struct module *modules_find_by_id(uint16_t transient_id, uintptr_t address)
{
    if (transient_id) {
        return module_of(code_map.transient[transient_id]);
    }
    return module_of(code_map_find_permanent(address));
}

bool modules_hide_unloaded(void)
{
    if (added_since_sweep < NEW_MODULES_BETWEEN_SWEEPS) {
        return false;
    }
    added_since_sweep = 0;
    bool has_hidden = false;
    for (uint32_t id = 1; id < id_limit(); id++) {
        if (key_of(id) && !image_is_still_mapped(&module_of(code_map.transient[id])->image)) {
            atomic_store(&code_map.transient_keys[id], 0); /* pairs with find_transient */
            has_hidden = true;
        }
    }
    return has_hidden;
}

void modules_free_hidden(void)
{
    for (uint32_t id = 1; id < id_limit(); id++) {
        if (!key_of(id)) {
            module_destroy(module_of(code_map.transient[id]));
            code_map.transient[id] = NULL;
        }
    }
}

bool modules_is_hidden(const struct log_module *log)
{
    const struct module *module = (const void *)((const char *)log - offsetof(struct module, log));
    return module->range.transient_id && !key_of(module->range.transient_id);
}
