#include "sampler/python_chain.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    MOST_STEPS = 1 << 13,
    POINTER_TAGS = 7,
    KNOWN_COPIES = 1 << 12,
    ADDRESS_BITS = 48,
};

/* Where copies of bytecode were found, each below the high bits of a hash of whose it is. Relaxed:
 * an entry stands alone. */
LARGE_VARIABLE static _Atomic uint64_t known_copies[KNOWN_COPIES];

struct chain {
    const struct python_layout *layout;
    const struct python_source *source;
    struct stack_window page; /* the last copy of frames */
    struct script_trace trace;
    uint32_t most;
    uint32_t anchored; /* frames whose group has ended */
    uint32_t steps;
    uintptr_t last_anchor;
};

static const uint8_t *find_in(const struct stack_window *window, uintptr_t address, size_t size)
{
    bool holds = address >= window->low && address < window->high && window->high - address >= size;
    return holds ? window->bytes + (address - window->low) : NULL;
}

/* Returns 0 if it is unreadable. */
static uintptr_t read_word(const struct chain *chain, uintptr_t address)
{
    const uint8_t *bytes = find_in(&chain->source->thread->stack, address, sizeof(uintptr_t));
    return bytes ? python_word(bytes, 0) : python_read_word(address);
}

/* Returns NULL if it is unreadable. Callers mostly lie just below, so the page up to the frame is
 * copied with it. */
static const uint8_t *read_frame(struct chain *chain, uintptr_t address)
{
    size_t size = chain->layout->frame_owner + 1U; /* the last member that we need */
    const uint8_t *frame = find_in(&chain->source->chunk, address, size);
    frame = frame ? frame : find_in(&chain->source->thread->stack, address, size);
    frame = frame ? frame : find_in(&chain->page, address, size);
    if (frame) {
        return frame;
    }
    uint8_t *bytes = chain->source->scratch->page;
    size_t before = address % SMALLEST_PAGE;
    bool is_read = python_read(bytes, address - before, before + size);
    chain->page = (struct stack_window){address - before, is_read ? address + size : 0, bytes};
    return find_in(&chain->page, address, size);
}

static uintptr_t state_word(const struct chain *chain, size_t offset)
{
    return python_word(chain->source->state, offset);
}

/* How far a frame is into its bytecode, which has this size. In a free-threaded build, each thread
 * but the first runs its own copy. Finding that takes two system calls, so it is remembered until
 * any code object dies. */
static uintptr_t offset_of(const struct chain *chain, const uint8_t *frame, uintptr_t object,
                           uint32_t size)
{
    const struct python_layout *layout = chain->layout;
    uintptr_t instruction = python_word(frame, layout->frame_instruction);
    uint32_t index = layout->code_copies ? python_int(frame, layout->frame_copy_index) : 0;
    if (index == 0) {
        return instruction - (object + layout->code_bytecode);
    }
    uint64_t hash = hash_number(object + hash_number(chain->source->deaths << 32 | index));
    uint64_t tag = hash >> ADDRESS_BITS << ADDRESS_BITS;
    _Atomic uint64_t *known = &known_copies[hash % KNOWN_COPIES];
    uintptr_t copy = atomic_load_explicit(known, memory_order_relaxed) ^ tag;
    if (instruction - copy > size) {
        uintptr_t copies = python_read_word(object + layout->code_copies);
        copy = python_read_word(copies + PYTHON_COPIES_ENTRIES + index * sizeof(uintptr_t));
        atomic_store_explicit(known, copy ^ tag, memory_order_relaxed);
    }
    return instruction - copy;
}

static bool add_frame(struct chain *chain, const uint8_t *frame)
{
    const struct python_layout *layout = chain->layout;
    if (chain->trace.count == chain->most) {
        chain->trace.is_cut = true;
        return true;
    }
    uintptr_t object = python_word(frame, layout->frame_code) & ~(uintptr_t)POINTER_TAGS;
    struct python_code *code =
        python_code_at(layout, object, chain->source->deaths, &chain->source->scratch->draft);
    if (!code || code->is_hidden) {
        return code != NULL;
    }
    /* Before 3.13, a frame that has yet to start points just before its code. */
    uintptr_t offset = offset_of(chain, frame, object, code->bytecode_size);
    offset = offset == (uintptr_t)-2 ? 0 : offset;
    bool is_within = offset <= code->bytecode_size;
    chain->trace.frames[chain->trace.count++] = (struct script_frame){
        .python_code = code,
        .line = is_within ? (uint32_t)(offset / 2) : UINT32_MAX,
        .is_python = true,
    };
    /* A frame that is changing to another copy of its bytecode is sound, but has no line. */
    return is_within || layout->code_copies || code->line_table_size == 0;
}

static bool is_popped(const struct chain *chain, uintptr_t frame)
{
    return frame >= state_word(chain, chain->layout->state_stack_top) &&
           frame < state_word(chain, chain->layout->state_stack_limit);
}

/* Adds frames up to an entry frame. `address` moves on to the frame after that. */
static bool add_group(struct chain *chain, uintptr_t *address, uintptr_t *entry)
{
    const struct python_layout *layout = chain->layout;
    const uint8_t *frame;
    while (*address && chain->steps++ < MOST_STEPS && !is_popped(chain, *address) &&
           (frame = read_frame(chain, *address))) {
        *entry = *address;
        *address = python_word(frame, layout->frame_previous);
        if (python_byte(frame, layout->frame_owner) >= PYTHON_FIRST_ENTRY_OWNER) {
            return !layout->frame_is_entry; /* 3.11 has no such owner */
        }
        if (!add_frame(chain, frame)) {
            return false;
        }
        if (layout->frame_is_entry && python_byte(frame, layout->frame_is_entry)) {
            return true;
        }
    }
    return false;
}

static bool anchor_group(struct chain *chain, uintptr_t anchor)
{
    if (chain->anchored == chain->trace.count) {
        return true; /* as for the base frame of 3.15, which is on the heap */
    }
    while (chain->anchored < chain->trace.count) {
        chain->trace.frames[chain->anchored++].anchor = anchor;
    }
    const struct python_thread *thread = chain->source->thread;
    bool rises = anchor > chain->last_anchor;
    chain->last_anchor = anchor;
    return rises && (anchor < thread->top || thread->sp >= thread->top);
}

static bool follow_entry_frames(struct chain *chain, uintptr_t frame)
{
    while (frame && !chain->trace.is_cut) {
        uintptr_t entry;
        if (!add_group(chain, &frame, &entry) || !anchor_group(chain, entry)) {
            return false;
        }
    }
    return true;
}

/* Each group must lead to the current frame of the _PyCFrame before. An evaluator that is starting
 * links its _PyCFrame before it fills it in, so the innermost group is left out if it does not. */
static bool follow_c_frames(struct chain *chain, uintptr_t c_frame)
{
    const struct python_layout *layout = chain->layout;
    uintptr_t frame = read_word(chain, c_frame + layout->c_frame_current);
    for (bool is_innermost = true; (frame || is_innermost) && !chain->trace.is_cut;
         is_innermost = false) {
        uintptr_t previous = read_word(chain, c_frame + layout->c_frame_previous);
        uintptr_t caller = previous ? read_word(chain, previous + layout->c_frame_current) : 0;
        uintptr_t entry;
        if (add_group(chain, &frame, &entry) && frame == caller) {
            if (!anchor_group(chain, c_frame)) {
                return false;
            }
        } else if (is_innermost) {
            chain->trace = (struct script_trace){.frames = chain->trace.frames};
        } else {
            return false;
        }
        c_frame = previous;
        frame = caller;
    }
    return true;
}

struct script_trace python_chain_follow(const struct python_source *source,
                                        struct script_frame *frames, uint32_t most)
{
    struct script_trace none = {.frames = frames};
    struct chain chain = {.layout = source->layout,
                          .source = source,
                          .trace = none,
                          .most = most,
                          .last_anchor = source->thread->sp ? source->thread->sp - 1 : 0};
    uintptr_t current = state_word(&chain, chain.layout->state_current);
    bool is_whole = chain.layout->c_frame_previous ? follow_c_frames(&chain, current)
                                                   : follow_entry_frames(&chain, current);
    return is_whole ? chain.trace : none;
}
