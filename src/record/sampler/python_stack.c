#include "sampler/python_stack.h"

#include "base/hash.h"
#include "sampler/slot.h"

enum {
    HINTS = 1 << 11,
    MOST_THREADS = 1 << 14, /* a torn list may be a loop */
    NEWEST_THREADS = 4,
    FULL_SEARCH_PERIOD = 64,
    MOST_STEPS = 1 << 13,
    POINTER_TAGS = 7,
};

/* Where a thread's state was last found. Relaxed throughout: each use checks it. */
static struct hint {
    _Atomic uintptr_t state;
    _Atomic uint32_t misses;
} hints[HINTS];

struct chain {
    const struct python_layout *layout;
    const struct python_request *request;
    uint64_t deaths;
    struct stack_window page; /* the last copy of frames */
    struct script_trace trace;
    uint32_t most;
    uint32_t anchored; /* frames whose group has ended */
    uint32_t steps;
    uintptr_t last_anchor;
};

bool python_is_sampled(void)
{
    /* Relaxed: a recording takes samples by their time, not by this. */
    return atomic_load_explicit(&sampler.wants_python, memory_order_relaxed) &&
           python_known_layout();
}

static bool copy_from(const struct stack_window *window, void *out, uintptr_t address, size_t size)
{
    if (address < window->low || address > window->high || window->high - address < size) {
        return false;
    }
    unchecked_copy(out, (uintptr_t)window->bytes + (address - window->low), size);
    return true;
}

/* Returns 0 if it is unreadable. */
static uintptr_t read_word(const struct chain *chain, uintptr_t address)
{
    uintptr_t word = 0;
    return copy_from(&chain->request->stack, &word, address, sizeof word) ||
                   python_read(&word, address, sizeof word)
               ? word
               : 0;
}

/* Callers mostly lie just below, so the page up to the frame is copied with it. */
static bool read_frame(struct chain *chain, uintptr_t address, uint8_t *frame)
{
    size_t size = chain->layout->frame_owner + 1U; /* the last member that we need */
    if (copy_from(&chain->request->stack, frame, address, size) ||
        copy_from(&chain->page, frame, address, size)) {
        return true;
    }
    uint8_t *bytes = chain->request->scratch->page;
    size_t before = address % SMALLEST_PAGE;
    bool is_read = python_read(bytes, address - before, before + size);
    chain->page = (struct stack_window){address - before, is_read ? address + size : 0, bytes};
    return copy_from(&chain->page, frame, address, size);
}

static uintptr_t state_word(const struct chain *chain, size_t offset)
{
    return python_word(chain->request->scratch->state, offset);
}

static bool read_state(const struct chain *chain, uintptr_t address)
{
    return address && python_read(chain->request->scratch->state, address, PYTHON_STATE_SIZE);
}

/* A state that is not in use may bear our id too: a freed one, or that of a thread that we are
 * starting. Its data stack is missing, where one that has run code keeps its own. */
static bool is_threads_state(const struct chain *chain)
{
    return state_word(chain, chain->layout->state_thread) == chain->request->thread &&
           state_word(chain, chain->layout->state_stack_limit);
}

/* Leaves a copy in the scratch. A thread that runs no Python would search in vain at every sample,
 * so most searches stop after the newest states, which come first. */
static bool find_state(const struct chain *chain, struct hint *hint)
{
    if (read_state(chain, atomic_load_explicit(&hint->state, memory_order_relaxed)) &&
        is_threads_state(chain)) {
        return true;
    }
    uint32_t misses = atomic_fetch_add_explicit(&hint->misses, 1, memory_order_relaxed);
    bool is_full = chain->request->is_thorough || misses % FULL_SEARCH_PERIOD == 0;
    uintptr_t address = python.first_thread_state();
    for (int left = is_full ? MOST_THREADS : NEWEST_THREADS; left && read_state(chain, address);
         left--) {
        if (is_threads_state(chain)) {
            atomic_store_explicit(&hint->state, address, memory_order_relaxed);
            atomic_store_explicit(&hint->misses, 0, memory_order_relaxed);
            return true;
        }
        address = state_word(chain, chain->layout->state_next);
    }
    return false;
}

/* In a free-threaded build, each thread but the first runs its own copy. */
static uintptr_t bytecode_of(const struct chain *chain, const uint8_t *frame, uintptr_t object)
{
    const struct python_layout *layout = chain->layout;
    uint32_t index = 0;
    if (layout->code_copies) {
        __builtin_memcpy(&index, frame + layout->frame_copy_index, sizeof index);
    }
    if (index == 0) {
        return object + layout->code_bytecode;
    }
    uintptr_t copies = read_word(chain, object + layout->code_copies);
    return read_word(chain, copies + PYTHON_COPIES_ENTRIES + index * sizeof(uintptr_t));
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
        python_code_at(layout, object, chain->deaths, &chain->request->scratch->draft);
    if (!code || code->is_hidden) {
        return code != NULL;
    }
    /* Before 3.13, a frame that has yet to start points just before its code. */
    uintptr_t offset =
        python_word(frame, layout->frame_instruction) - bytecode_of(chain, frame, object);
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
    uint8_t frame[PYTHON_FRAME_SIZE];
    while (*address && chain->steps++ < MOST_STEPS && !is_popped(chain, *address) &&
           read_frame(chain, *address, frame)) {
        *entry = *address;
        *address = python_word(frame, layout->frame_previous);
        if (frame[layout->frame_owner] >= PYTHON_FIRST_ENTRY_OWNER) {
            return !layout->frame_is_entry; /* 3.11 has no such owner */
        }
        if (!add_frame(chain, frame)) {
            return false;
        }
        if (layout->frame_is_entry && frame[layout->frame_is_entry]) {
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
    bool rises = anchor > chain->last_anchor;
    chain->last_anchor = anchor;
    return rises;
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

struct script_trace python_snapshot(const struct python_request *request,
                                    struct script_frame *frames, uint32_t most)
{
    struct script_trace none = {.frames = frames};
    const struct python_layout *layout = python_known_layout();
    if (!layout || !request->thread) {
        return none;
    }
    struct chain chain = {.layout = layout,
                          .request = request,
                          .deaths = python_code_deaths(),
                          .trace = none,
                          .most = most};
    struct hint *hint = &hints[hash_number(request->thread) % HINTS];
    if (!find_state(&chain, hint)) {
        return none;
    }
    uintptr_t current = state_word(&chain, layout->state_current);
    bool is_whole = layout->c_frame_previous ? follow_c_frames(&chain, current)
                                             : follow_entry_frames(&chain, current);
    if (is_whole && chain.trace.count) {
        return chain.trace;
    }
    atomic_store_explicit(&hint->state, 0, memory_order_relaxed); /* it may have been freed */
    return none;
}
