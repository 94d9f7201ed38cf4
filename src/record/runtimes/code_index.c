#include "runtimes/code_index.h"

#include "base/clock.h"
#include "base/hash.h"

enum { SMALLEST_SIZE_BITS = 8 };

static size_t bucket_of(unsigned size_bits, uintptr_t block)
{
    return hash_number(block << 6 | size_bits) % CODE_INDEX_BUCKETS;
}

static unsigned size_bits_of(const struct generated_code *code)
{
    unsigned bits = SMALLEST_SIZE_BITS;
    while (UINT64_C(1) << bits < code->end - code->function.start) {
        bits++;
    }
    return bits;
}

/* The chains of `next` are whole at every moment. The fences keep them so, for code_index_mend. */
void code_index_add(struct code_index *index, struct generated_code *code)
{
    unsigned bits = size_bits_of(code);
    index->sizes |= UINT64_C(1) << bits;
    code->serial = ++index->last_serial;
    code->link = &index->buckets[bucket_of(bits, code->function.start >> bits)];
    code->next = *code->link;
    if (code->next) {
        code->next->link = &code->next;
    }
    atomic_signal_fence(memory_order_seq_cst);
    *code->link = code;
}

void code_index_drop(struct generated_code *code)
{
    *code->link = code->next;
    atomic_signal_fence(memory_order_seq_cst);
    if (code->next) {
        code->next->link = code->link;
    }
}

void code_index_mend(struct code_index *index, void (*visit)(struct generated_code *code))
{
    for (size_t i = 0; i < CODE_INDEX_BUCKETS; i++) {
        for (struct generated_code **link = &index->buckets[i]; *link; link = &(*link)->next) {
            (*link)->link = link;
            visit(*link);
        }
    }
}

static struct generated_code *first_holding(struct generated_code *code, uintptr_t address,
                                            uint64_t time_ns)
{
    while (code && !(code->function.start <= address && address < code->end &&
                     code->added_ns <= time_ns && time_ns <= code->removed_ns)) {
        code = code->next;
    }
    return code;
}

struct generated_code *code_index_find(const struct code_index *index, uintptr_t address,
                                       uint64_t time_ns)
{
    struct generated_code *newest = NULL;
    for (uint64_t sizes = index->sizes; sizes; sizes &= sizes - 1) {
        unsigned bits = (unsigned)__builtin_ctzll(sizes);
        for (uintptr_t back = 0; back <= 1; back++) {
            size_t bucket = bucket_of(bits, (address >> bits) - back);
            struct generated_code *code = first_holding(index->buckets[bucket], address, time_ns);
            newest = code && (!newest || code->serial > newest->serial) ? code : newest;
        }
    }
    return newest;
}

struct generated_code *code_index_find_unremoved(const struct code_index *index, uintptr_t start)
{
    for (uint64_t sizes = index->sizes; sizes; sizes &= sizes - 1) {
        unsigned bits = (unsigned)__builtin_ctzll(sizes);
        struct generated_code *code = index->buckets[bucket_of(bits, start >> bits)];
        while (code && code->function.start != start) {
            code = code->next;
        }
        /* Only the newest with this start can be unremoved. */
        if (code && code->removed_ns == NEVER) {
            return code;
        }
    }
    return NULL;
}
