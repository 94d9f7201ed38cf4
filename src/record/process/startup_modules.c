#include "process/startup_modules.h"

#include "unwind/learner.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* The loader's chain begins with the modules of start-up, and dlopen adds to its end. So the last
 * module that an earlier permanent one needs ends the permanent part. */
struct survey {
    const struct link_map *first;
    const struct link_map *last;
    size_t count;
    struct startup_modules *modules;
};

static _Atomic(const struct startup_modules *) prepared;

static uintptr_t distance(uintptr_t left, uintptr_t right)
{
    return left > right ? left - right : right - left;
}

/* The loader adds the bias unless the section is read-only, as in the vDSO, which may be linked at
 * any address. Either way the table is near the section. */
static const char *string_table(const struct link_map *module)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) {
            uintptr_t section = (uintptr_t)module->l_ld;
            uintptr_t given = entry->d_un.d_ptr;
            uintptr_t biased = given + module->l_addr;
            bool lacks_bias = distance(biased, section) < distance(given, section);
            return (const char *)(lacks_bias ? biased : given);
        }
    }
    return NULL;
}

static bool answers_to(const struct link_map *module, const char *name)
{
    const char *slash = strrchr(module->l_name, '/');
    if (strcmp(module->l_name, name) == 0 || (slash && strcmp(slash + 1, name) == 0)) {
        return true;
    }
    const char *strings = string_table(module);
    for (const ElfW(Dyn) *entry = module->l_ld; strings && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SONAME) {
            return strcmp(strings + entry->d_un.d_val, name) == 0;
        }
    }
    return false;
}

static void include_needed(struct survey *survey, const char *name)
{
    size_t count = 1;
    for (const struct link_map *module = survey->first; module; module = module->l_next) {
        if (answers_to(module, name)) {
            if (count > survey->count) {
                survey->count = count;
                survey->last = module;
            }
            return;
        }
        count++;
    }
}

static void find_permanent_part(struct survey *survey)
{
    survey->last = survey->first;
    survey->count = 1;
    /* No library comes after the vDSO of a static program. */
    const struct link_map *second = survey->first->l_next;
    if (second && second->l_addr == getauxval(AT_SYSINFO_EHDR)) {
        survey->last = second;
        survey->count = 2;
    }
    for (const struct link_map *module = survey->first; module; module = module->l_next) {
        const char *strings = string_table(module);
        for (const ElfW(Dyn) *entry = module->l_ld; strings && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_NEEDED) {
                include_needed(survey, strings + entry->d_un.d_val);
            }
        }
        if (module == survey->last) {
            return;
        }
    }
}

/* The chain is safe to follow only from inside dl_iterate_phdr. */
static int survey_chain(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)info;
    (void)size;
    find_permanent_part(argument);
    return 1;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct survey *survey = argument;
    struct startup_module module = {.path = info->dlpi_name};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        if (header->p_type == PT_LOAD) {
            uintptr_t address = info->dlpi_addr + header->p_vaddr;
            module.start = module.end ? module.start : address - header->p_offset;
            module.end = address + header->p_memsz;
        }
    }
    survey->modules->list[survey->modules->count++] = module;
    return survey->modules->count == survey->count;
}

static void iterate_modules(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    /* A child forked meanwhile would find the loader locked for ever. */
    bool has_lock = learner_try_lock();
    dl_iterate_phdr(visit, argument);
    if (has_lock) {
        learner_unlock();
    }
}

static int compare_starts(const void *left, const void *right)
{
    uintptr_t left_start = ((const struct startup_module *)left)->start;
    uintptr_t right_start = ((const struct startup_module *)right)->start;
    return (left_start > right_start) - (left_start < right_start);
}

bool startup_modules_prepare(void)
{
    if (startup_modules()) {
        return true;
    }
    struct survey survey = {0};
    if (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &survey.first) != 0) {
        return false;
    }
    iterate_modules(survey_chain, &survey);
    struct startup_modules *modules =
        calloc(1, sizeof *modules + survey.count * sizeof *modules->list);
    if (!modules) {
        return false;
    }
    survey.modules = modules;
    iterate_modules(add_module, &survey);
    qsort(modules->list, modules->count, sizeof *modules->list, compare_starts);
    modules->last = survey.last;
    void *find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    memcpy(&modules->find_object, &find_object, sizeof find_object);

    const struct startup_modules *none = NULL;
    if (!atomic_compare_exchange_strong(&prepared, &none, modules)) {
        free(modules);
    }
    return true;
}

const struct startup_modules *startup_modules(void)
{
    return atomic_load_explicit(&prepared, memory_order_acquire); /* pairs with the exchange */
}
