#include "reader/heap_ledger.h"

#include "base/clock.h"
#include "base/compare.h"
#include "reader/report.h"

/* How far the records of a running process may be out of order. */
#define DISORDER_NS ((int64_t)(2 * NS_PER_SECOND))

struct census {
    int64_t time_ns;
    uint64_t number_limit;
};

/* The total's step at a time. */
struct step {
    int64_t time_ns;
    int64_t bytes;
};

/* The value in a map's entry, or NULL. */
static void *value_at(const struct number_map *map, size_t index)
{
    return (void *)(uintptr_t)map->entries[index].value;
}

static void *add_zeroed(struct number_map *map, uint64_t key, size_t size)
{
    void *object = calloc(1, size);
    if (object && !pointer_map_put(map, key, object)) {
        free(object);
        return NULL;
    }
    return object;
}

struct heap_process *heap_ledger_process(struct heap_ledger *ledger, uint64_t key)
{
    struct heap_process *process = pointer_map_get(&ledger->processes, key);
    return process ? process : add_zeroed(&ledger->processes, key, sizeof *process);
}

static struct heap_block *find_or_add(struct heap_process *process, uint64_t number)
{
    struct heap_block *block = pointer_map_get(&process->blocks, number);
    if (!block && (block = add_zeroed(&process->blocks, number, sizeof *block))) {
        *block = (struct heap_block){.number = number, .freed_ns = INT64_MAX};
    }
    return block;
}

int heap_process_state(struct heap_process *process, const struct heap_block *block)
{
    if (range_set_has(&process->forgotten, block->number)) {
        return 0;
    }
    struct heap_block *known = find_or_add(process, block->number);
    if (!known) {
        return fail_no_memory();
    }
    if (!known->bytes || block->stated_ns > known->stated_ns) {
        int64_t freed_ns = known->freed_ns;
        *known = *block;
        known->freed_ns = freed_ns;
    }
    return 0;
}

static int forget(struct heap_process *process, uint64_t number)
{
    free(pointer_map_get(&process->blocks, number));
    number_map_remove(&process->blocks, number);
    int added = range_set_add(&process->forgotten, number);
    return added < 0 ? added : 0;
}

int heap_process_free(struct heap_process *process, uint64_t number, int64_t time_ns,
                      const struct heap_question *question)
{
    if (time_ns < (question->is_for_peak ? question->from_ns : question->to_ns)) {
        return forget(process, number);
    }
    struct heap_block *block = find_or_add(process, number);
    if (block && time_ns < block->freed_ns) {
        block->freed_ns = time_ns;
    }
    return block ? 0 : fail_no_memory();
}

int heap_process_census(struct heap_process *process, uint64_t number_limit, int64_t time_ns)
{
    struct census *census = malloc(sizeof *census);
    if (!census || !list_push(&process->censuses, census)) {
        free(census);
        return fail_no_memory();
    }
    *census = (struct census){time_ns, number_limit};
    return 0;
}

static int by_census_time(const void *left, const void *right)
{
    const struct census *a = *(void *const *)left;
    const struct census *b = *(void *const *)right;
    return COMPARE(a->time_ns, b->time_ns);
}

/* The censuses are sorted, and their limits rise with their times. */
static int64_t end_of(const struct heap_process *process, const struct heap_block *block)
{
    size_t low = 0;
    size_t high = process->censuses.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct census *census = process->censuses.items[middle];
        if (census->time_ns > block->stated_ns && census->number_limit > block->number) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    const struct census *first = list_get(&process->censuses, low);
    return first && first->time_ns < block->freed_ns ? first->time_ns : block->freed_ns;
}

/* For the peak, a process that has ended adds nothing to the total of those after it. */
static int64_t last_use_of(const struct heap_process *process, const struct heap_block *block,
                           const struct heap_question *question)
{
    int64_t end_ns = end_of(process, block);
    int64_t last_ns = end_ns > INT64_MIN ? end_ns - 1 : end_ns;
    return question->is_for_peak && process->last_ns < last_ns ? process->last_ns : last_ns;
}

/* Frees come first among steps at one time. */
static int by_step_time(const void *left, const void *right)
{
    const struct step *a = left;
    const struct step *b = right;
    return then_by(COMPARE(a->time_ns, b->time_ns), COMPARE(a->bytes, b->bytes));
}

static size_t add_steps(struct step *steps, const struct heap_process *process,
                        const struct heap_question *question)
{
    size_t count = 0;
    for (size_t i = 0; i < process->blocks.capacity; i++) {
        const struct heap_block *block = value_at(&process->blocks, i);
        if (!block || !block->bytes) {
            continue;
        }
        int64_t first_ns = block->born_ns > question->from_ns ? block->born_ns : question->from_ns;
        int64_t last_ns = last_use_of(process, block, question);
        if (first_ns < question->to_ns && first_ns <= last_ns) {
            steps[count++] = (struct step){first_ns, (int64_t)block->bytes};
            steps[count++] = (struct step){last_ns + 1, -(int64_t)block->bytes};
        }
    }
    return count;
}

static int find_peak(struct heap_ledger *ledger, const struct heap_question *question)
{
    size_t count = 1;
    for (size_t i = 0; i < ledger->processes.capacity; i++) {
        const struct heap_process *process = value_at(&ledger->processes, i);
        count += process ? 2 * process->blocks.count : 0;
    }
    struct step *steps = calloc(count, sizeof *steps);
    if (!steps) {
        return fail_no_memory();
    }
    count = 0;
    for (size_t i = 0; i < ledger->processes.capacity; i++) {
        const struct heap_process *process = value_at(&ledger->processes, i);
        count += process ? add_steps(steps + count, process, question) : 0;
    }
    qsort(steps, count, sizeof *steps, by_step_time);
    uint64_t total = 0;
    uint64_t highest = 0;
    ledger->peak_ns = 0;
    for (size_t i = 0; i < count; i++) {
        total += (uint64_t)steps[i].bytes;
        if (total > highest) {
            highest = total;
            ledger->peak_ns = steps[i].time_ns;
        }
    }
    free(steps);
    return 0;
}

static int choose_from(struct heap_ledger *ledger, struct heap_process *process, int64_t at_ns,
                       const struct heap_question *question)
{
    struct list stale = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < process->blocks.capacity; i++) {
        struct heap_block *block = value_at(&process->blocks, i);
        if (!block) {
            continue;
        }
        if (block->bytes && block->born_ns <= at_ns &&
            last_use_of(process, block, question) >= at_ns) {
            has_memory = !block->tags || process->last_ns < question->from_ns ||
                         list_push(&ledger->chosen, block);
        } else if (question->is_following &&
                   end_of(process, block) < process->last_ns - DISORDER_NS) {
            has_memory = list_push(&stale, block);
        }
    }
    int error = has_memory ? 0 : fail_no_memory();
    for (size_t i = 0; error == 0 && i < stale.count; i++) {
        error = forget(process, ((const struct heap_block *)stale.items[i])->number);
    }
    list_clear(&stale);
    return error;
}

static int by_latest_birth(const void *left, const void *right)
{
    const struct heap_block *a = *(void *const *)left;
    const struct heap_block *b = *(void *const *)right;
    return then_by(COMPARE(b->born_ns, a->born_ns), COMPARE(b->number, a->number));
}

int heap_ledger_choose(struct heap_ledger *ledger, const struct heap_question *question)
{
    ledger->chosen.count = 0;
    for (size_t i = 0; i < ledger->processes.capacity; i++) {
        struct heap_process *process = value_at(&ledger->processes, i);
        if (process) {
            list_sort(&process->censuses, by_census_time);
        }
    }
    int error = question->is_for_peak ? find_peak(ledger, question) : 0;
    int64_t last_ns = question->to_ns > INT64_MIN ? question->to_ns - 1 : INT64_MIN;
    for (size_t i = 0; error == 0 && i < ledger->processes.capacity; i++) {
        struct heap_process *process = value_at(&ledger->processes, i);
        if (process) {
            error = choose_from(ledger, process, question->is_for_peak ? ledger->peak_ns : last_ns,
                                question);
        }
    }
    list_sort(&ledger->chosen, by_latest_birth);
    return error;
}

static void free_process(struct heap_process *process)
{
    for (size_t i = 0; i < process->blocks.capacity; i++) {
        free(value_at(&process->blocks, i));
    }
    for (size_t i = 0; i < process->censuses.count; i++) {
        free(process->censuses.items[i]);
    }
    number_map_clear(&process->blocks);
    range_set_clear(&process->counted);
    range_set_clear(&process->forgotten);
    list_clear(&process->censuses);
    free(process);
}

void heap_ledger_clear(struct heap_ledger *ledger)
{
    for (size_t i = 0; i < ledger->processes.capacity; i++) {
        if (value_at(&ledger->processes, i)) {
            free_process(value_at(&ledger->processes, i));
        }
    }
    number_map_clear(&ledger->processes);
    list_clear(&ledger->chosen);
}
