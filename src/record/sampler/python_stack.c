#include "sampler/python_stack.h"

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/slot.h"

enum {
    HINTS = 1 << 11,
    MOST_STATES = 1 << 14, /* a torn list may be a loop */
    MOST_INTERPRETERS = 1 << 10,
    NEWEST_STATES = 4,
    FULL_SEARCH_PERIOD = 64,
};

/* Where a thread's state in an interpreter was last found. Relaxed throughout: each use checks it.
 */
LARGE_VARIABLE static struct hint {
    _Atomic uintptr_t state;
    _Atomic uint32_t misses;
} hints[HINTS];

struct search {
    const struct python_request *request;
    struct python_source source;
    struct script_trace trace;
    uint32_t most;
};

bool python_is_sampled(void)
{
    /* Relaxed: a recording takes samples by their time, not by this. */
    return atomic_load_explicit(&sampler.wants_python, memory_order_relaxed) &&
           python_known_layout();
}

static uintptr_t state_word(const struct search *search, size_t offset)
{
    return python_word(search->source.state, offset);
}

static bool has_anchor(const struct script_trace *trace, uintptr_t anchor)
{
    for (uint32_t i = 0; i < trace->count; i++) {
        if (trace->frames[i].anchor == anchor) {
            return true;
        }
    }
    return false;
}

/* Returns whether the state in the source had any. A state may be met twice: when a new interpreter
 * takes the address of one that has ended, the list leads back to its start. */
static bool add_frames(struct search *search)
{
    struct script_trace *trace = &search->trace;
    struct script_trace more = python_chain_follow(&search->source, trace->frames + trace->count,
                                                   search->most - trace->count);
    if (more.count > 0 && has_anchor(trace, more.frames[0].anchor)) {
        return true;
    }
    trace->count += more.count;
    trace->is_cut = more.is_cut;
    return more.count > 0 || more.is_cut;
}

/* A free-threaded build names the state just before it is attached. In 3.11 it may be on loan to
 * another thread, and then its _PyCFrame is on that one's stack. */
static bool is_running(const struct search *search, const uint8_t *state)
{
    const struct python_layout *layout = search->source.layout;
    if (layout->state_attachment) {
        return python_int(state, layout->state_attachment) == PYTHON_ATTACHED;
    }
    uintptr_t c_frame = python_word(state, layout->state_current);
    const struct stack_window *stack = &search->request->thread.stack;
    return c_frame >= stack->low && c_frame < stack->high;
}

static bool copy_state(const struct search *search, uintptr_t address)
{
    return address && python_read(search->source.scratch->state, address, PYTHON_STATE_SIZE);
}

/* Empty while the thread is between two chunks, as a new one may have no size yet. */
static struct stack_window newest_chunk(const struct search *search)
{
    uintptr_t chunk = state_word(search, search->source.layout->state_stack_chunk);
    uintptr_t limit = state_word(search, search->source.layout->state_stack_limit);
    const uint8_t *bytes = (const uint8_t *)chunk;
    bool is_settled = chunk && chunk + python_word(bytes, PYTHON_CHUNK_SIZE) == limit;
    return (struct stack_window){chunk, is_settled ? limit : chunk, bytes};
}

/* Returns false if the thread is not known to be running a state. */
static bool add_running_frames(struct search *search)
{
    const uint8_t *state = python.running_state ? python.running_state() : NULL;
    if (!python_is_in_runtime((uintptr_t)state)) {
        state = copy_state(search, (uintptr_t)state) ? search->source.scratch->state : NULL;
    }
    if (!state || python.is_finalizing() || !is_running(search, state)) {
        return false;
    }
    search->source.state = state;
    search->source.chunk = newest_chunk(search);
    add_frames(search);
    return true;
}

/* A state that is not in use may bear our id too: a freed one, or that of a thread that we are
 * starting. Its data stack is missing, where one that has run code keeps its own. */
static bool is_threads_state(const struct search *search, uintptr_t interpreter)
{
    const struct python_layout *layout = search->source.layout;
    return state_word(search, layout->state_thread) == search->request->thread.id &&
           state_word(search, PYTHON_STATE_INTERPRETER) == interpreter &&
           state_word(search, layout->state_stack_limit);
}

static bool is_listed(const struct search *search, uintptr_t address, uintptr_t head)
{
    uintptr_t previous = state_word(search, PYTHON_STATE_PREVIOUS);
    return python_read_word(previous ? previous + search->source.layout->state_next : head) ==
           address;
}

/* A thread that is not in Python would search in vain at every sample, so most searches stop after
 * the newest states, which come first. One that has no state yet is soon looked for again. */
static bool is_full_search_due(struct hint *hint, bool has_state)
{
    uint32_t misses = atomic_fetch_add_explicit(&hint->misses, 1, memory_order_relaxed) + 1;
    return misses % FULL_SEARCH_PERIOD == 0 || (!has_state && (misses & (misses - 1)) == 0);
}

static void add_frames_in(struct search *search, uintptr_t interpreter)
{
    if (!interpreter || search->trace.is_cut) {
        return;
    }
    struct hint *hint = &hints[hash_number(search->request->thread.id ^ interpreter) % HINTS];
    uintptr_t hinted = atomic_load_explicit(&hint->state, memory_order_relaxed);
    bool has_state = copy_state(search, hinted) && is_threads_state(search, interpreter);
    if (has_state && add_frames(search)) {
        atomic_store_explicit(&hint->misses, 0, memory_order_relaxed);
        return;
    }
    uintptr_t head = interpreter + python.newest_state;
    has_state = has_state && is_listed(search, hinted, head);
    bool is_full = !search->request->is_own_thread || is_full_search_due(hint, has_state);
    uintptr_t address = python_read_word(head);
    for (int left = is_full ? MOST_STATES : NEWEST_STATES; left && copy_state(search, address);
         left--) {
        if (is_threads_state(search, interpreter)) {
            atomic_store_explicit(&hint->state, address, memory_order_relaxed);
            if (add_frames(search)) {
                atomic_store_explicit(&hint->misses, 0, memory_order_relaxed);
                return;
            }
        }
        address = state_word(search, search->source.layout->state_next);
    }
}

/* Interpreters may call each other, and mostly the newer is the inner. */
static void sort_by_anchor(struct script_trace *trace)
{
    for (uint32_t i = 1; i < trace->count; i++) {
        for (struct script_frame *at = trace->frames + i;
             at > trace->frames && at[-1].anchor > at->anchor; at--) {
            struct script_frame inner = *at;
            *at = at[-1];
            at[-1] = inner;
        }
    }
}

struct script_trace python_snapshot(const struct python_request *request,
                                    struct script_frame *frames, uint32_t most)
{
    const struct python_layout *layout = python_known_layout();
    if (!layout || !request->thread.id || is_vm_read_refused()) {
        return (struct script_trace){.frames = frames};
    }
    struct search search = {
        .request = request,
        .source = {layout, python_code_deaths(), request->scratch->state, &request->thread,
                   .scratch = request->scratch},
        .trace.frames = frames,
        .most = most,
    };
    uintptr_t oldest = (uintptr_t)python.main_interpreter();
    uintptr_t interpreter = (uintptr_t)python.newest_interpreter();
    if (interpreter == oldest && request->is_own_thread && add_running_frames(&search)) {
        return search.trace;
    }
    for (int left = MOST_INTERPRETERS; left && interpreter && interpreter != oldest; left--) {
        add_frames_in(&search, interpreter);
        interpreter = python_read_word(interpreter + python.next_interpreter);
    }
    add_frames_in(&search, oldest); /* even if the list has changed under us */
    sort_by_anchor(&search.trace);
    return search.trace;
}
