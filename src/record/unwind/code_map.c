#include "unwind/code_map.h"

#include "base/hash.h"
#include "base/safe_read.h"

#include <link.h>

enum {
    LOWEST_CODE_ADDRESS = 0x10000,
    ADDRESS_BITS = 48,
    MAX_CHAIN_LENGTH = 256,
    LONGEST_PATH = 1024,
};

struct code_map code_map;

struct loaded_object {
    uintptr_t start;
    uintptr_t end;
    uintptr_t link_map;
};

/* glibc's struct dl_find_object, which the headers that we are built with may be too old for. */
struct loader_answer {
    uint64_t flags;
    struct loaded_object object;
    uint64_t unused[8];
};

uint64_t fingerprint_of(const uint8_t *first_bytes)
{
    return hash_bytes(0, first_bytes, FINGERPRINTED_SIZE);
}

uint64_t transient_key(uintptr_t start, uint64_t fingerprint)
{
    return (hash_number(start) ^ fingerprint) | 1;
}

const struct code_range *code_map_find_permanent(uintptr_t address)
{
    size_t low = 0;
    size_t high = code_map.permanent_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct code_range *range = code_map.permanent[middle];
        if (address < range->start) {
            high = middle;
        } else if (address >= range->end) {
            low = middle + 1;
        } else {
            return range;
        }
    }
    return NULL;
}

/* The loader changes its chain under a lock of its own, so this is only a hint. */
__attribute__((no_sanitize("thread"))) static uintptr_t first_transient_link(void)
{
    const volatile struct link_map *last = code_map.last_permanent;
    return last ? (uintptr_t)last->l_next : 0;
}

/* For loaders with no _dl_find_object. An object's code lies before its dynamic section. */
static bool find_in_chain(uintptr_t address, struct loaded_object *object)
{
    uintptr_t link = first_transient_link();
    struct link_map entry;
    for (int i = 0; i < MAX_CHAIN_LENGTH && safe_read(&entry, link, sizeof entry); i++) {
        if (entry.l_addr <= address && address < (uintptr_t)entry.l_ld) {
            *object = (struct loaded_object){entry.l_addr, (uintptr_t)entry.l_ld, link};
            return true;
        }
        link = (uintptr_t)entry.l_next;
    }
    return false;
}

static bool find_loaded_object(uintptr_t address, struct loaded_object *object)
{
    if (!code_map.find_object) {
        return find_in_chain(address, object);
    }
    struct loader_answer answer;
    if (code_map.find_object((void *)address, &answer) != 0) {
        return false;
    }
    *object = answer.object;
    return true;
}

static const struct code_range *find_transient(uint64_t key)
{
    /* Relaxed: an old limit only hides a module that was just added. */
    uint32_t limit = atomic_load_explicit(&code_map.transient_id_limit, memory_order_relaxed);
    for (uint32_t id = 1; id < limit; id++) {
        /* Pairs with the collector's stores: the range is complete before its key is set, and is
         * freed only once every handler that began before the key was cleared has returned. */
        if (atomic_load(&code_map.transient_keys[id]) == key) {
            return code_map.transient[id];
        }
    }
    return NULL;
}

static const char *copy_path(struct code_view *view, uintptr_t link_map)
{
    uintptr_t name;
    if (SIGHTING_PATHS_SIZE - view->paths_size < LONGEST_PATH ||
        !safe_read(&name, link_map + offsetof(struct link_map, l_name), sizeof name)) {
        return "";
    }
    char *path = view->paths + view->paths_size;
    safe_read_text(path, name, LONGEST_PATH);
    view->paths_size += (uint32_t)__builtin_strlen(path) + 1;
    return path;
}

static struct sighting *sight(struct code_view *view, uintptr_t address)
{
    struct loaded_object object;
    if (view->count == MAX_SIGHTINGS || !find_loaded_object(address, &object) ||
        !safe_read(view->first_bytes, object.start, FINGERPRINTED_SIZE)) {
        return NULL;
    }
    struct sighting *sighting = &view->sightings[view->count++];
    sighting->start = object.start;
    sighting->end = object.end;
    sighting->fingerprint = fingerprint_of(view->first_bytes);
    sighting->range = find_transient(transient_key(object.start, sighting->fingerprint));
    sighting->path = sighting->range ? "" : copy_path(view, object.link_map);
    return sighting;
}

struct sighting *code_view_find_sighting(struct code_view *view, uintptr_t address)
{
    for (uint32_t i = 0; i < view->count; i++) {
        if (view->sightings[i].start <= address && address < view->sightings[i].end) {
            return &view->sightings[i];
        }
    }
    return view->is_live ? sight(view, address) : NULL;
}

const struct code_range *code_view_find(struct code_view *view, uintptr_t address)
{
    const struct code_range *range = code_map_find_permanent(address);
    if (range) {
        return range;
    }
    const struct sighting *sighting = code_view_find_sighting(view, address);
    range = sighting ? sighting->range : NULL;
    return range && range->start <= address && address < range->end ? range : NULL;
}

void code_view_sight_all(struct code_view *view, const uintptr_t *words, size_t count)
{
    /* Following the chain for every word would take far too long. */
    if (!code_map.find_object || !first_transient_link()) {
        return;
    }
    /* A stale word may lead to a module that another thread is unloading. */
    if (is_vm_read_refused()) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = cpu_strip_signature(words[i]);
        bool may_be_code = word >= LOWEST_CODE_ADDRESS && word >> ADDRESS_BITS == 0;
        if (may_be_code && !code_map_find_permanent(word)) {
            code_view_find_sighting(view, word);
        }
    }
}
