#include "sampler/capture.h"

#include "base/safe_read.h"
#include "sampler/context.h"
#include "sampler/goroutine.h"
#include "sampler/python_stack.h"
#include "unwind/quick_walk.h"

#include <pthread.h>

enum {
    MOST_STACKS_IN_A_WALK = 3,
    ARGUMENTS_SLACK = 16, /* above the main stack's end are always the program's arguments */
};

extern void *__libc_stack_end;

static size_t aligned(size_t size)
{
    return (size + sizeof(uintptr_t) - 1) & ~(sizeof(uintptr_t) - 1);
}

static const prof_script_stack *script_stack(void)
{
    return atomic_load_explicit(&current_script_stack,
                                memory_order_acquire); /* pairs with run_on */
}

size_t capture_most_size(uint32_t max_depth)
{
    bool may_have_scripts = script_stack() || python_is_linked();
    size_t for_scripts = may_have_scripts ? sizeof(struct script_frame) + sizeof(uintptr_t) : 0;
    return sizeof(struct capture) + aligned(CONTEXT_MAX_TEXT) +
           max_depth * (sizeof(raw_frame) + for_scripts) + sizeof(struct unfinished_walk) +
           MAX_STACK_COPY;
}

/* glibc keeps a created thread's descriptor at the top of its stack. */
static uintptr_t stack_top_of(const struct slot *slot)
{
    if (slot->tid == sampler.main_stack_tid) {
        return (uintptr_t)__libc_stack_end + ARGUMENTS_SLACK;
    }
    return (uintptr_t)pthread_self();
}

/* Whether a stack pointer, and the red zone below it, are above a mark that the collector has set.
 */
static bool is_above(_Atomic uintptr_t *mark, uintptr_t sp, uintptr_t top)
{
    /* Relaxed: any value that the collector has stored is true. */
    uintptr_t low = atomic_load_explicit(mark, memory_order_relaxed);
    return low && sp >= low + CPU_RED_ZONE && sp < top;
}

/* The stack from the red zone up, as far as it is worth copying. */
static struct stack_window window_to_copy(const struct walk *walk, uintptr_t top)
{
    uintptr_t low = (walk->registers.values[CPU_SP] - CPU_RED_ZONE) & ~(sizeof(uintptr_t) - 1);
    uintptr_t high = low < top && top - low < MAX_STACK_COPY ? top : low + MAX_STACK_COPY;
    return (struct stack_window){low, high, (const uint8_t *)low};
}

/* What follows a coroutine's stack may be unmapped at any moment, and the stack pointer may be at
 * its very end. Only the page of the byte below is sure to stay, unless the pages lead to the top
 * of the thread's own stack. */
static size_t size_that_stays(uintptr_t low, size_t size, uintptr_t top)
{
    size_t readable = readable_size(low, size);
    size_t in_use = CPU_RED_ZONE + rest_of_page(low + CPU_RED_ZONE - 1) - 1;
    return low + readable == top || readable < in_use ? readable : in_use;
}

static void copy_stack(struct unfinished_walk *state, struct slot *slot, uintptr_t top)
{
    struct stack_window wanted = window_to_copy(&state->walk, top);
    uintptr_t low = wanted.low;
    size_t size = wanted.high - low;
    uint8_t *bytes = (uint8_t *)(state + 1);
    if (is_above(&slot->proven_stack_low, state->walk.registers.values[CPU_SP], top)) {
        unchecked_copy(bytes, low, size);
    } else if (!vm_read_some(bytes, low, size, &size)) {
        size = size_that_stays(low, size, top);
        unchecked_copy(bytes, low, size);
    }
    state->window = (struct stack_window){low, low + size, bytes};
}

/* With no safe way to copy it, an unknown stack is walked in place: rules lead only to its frames.
 */
static void open_unknown_stack(struct unfinished_walk *state, struct slot *slot, uintptr_t top)
{
    if (is_vm_read_refused()) {
        struct stack_window *window = &state->window;
        *window = window_to_copy(&state->walk, top);
        window->high = window->low + readable_size(window->low, window->high - window->low);
    } else {
        copy_stack(state, slot, top);
    }
}

/* Walks the thread's own stack in place, and any other (a coroutine's, a signal stack) in a copy.
 */
static enum walk_end walk_stacks(struct capture *capture, struct slot *slot,
                                 struct unfinished_walk *state)
{
    enum walk_end end = WALK_NEEDS_WINDOW;
    for (int i = 0; i < MOST_STACKS_IN_A_WALK && end == WALK_NEEDS_WINDOW; i++) {
        uintptr_t sp = state->walk.registers.values[CPU_SP];
        uintptr_t low = sp - CPU_RED_ZONE;
        if (is_above(&slot->stack_low, sp, capture->stack_top)) {
            capture->unproven_sp = 0;
            state->window = (struct stack_window){low, capture->stack_top, (const uint8_t *)low};
        } else {
            capture->unproven_sp = sp;
            open_unknown_stack(state, slot, capture->stack_top);
        }
        end = walk_stack(&state->walk, &state->window, &state->view);
    }
    return end;
}

/* It follows the copy of `size` bytes, which may have to give way. Returns the size of both. */
static size_t add_goroutine_stack(struct unfinished_walk *state, uint8_t *copy, size_t size)
{
    size_t kept = size < MAX_STACK_COPY / 2 ? size : MAX_STACK_COPY / 2;
    state->left =
        goroutine_copy_stack((uintptr_t)pthread_self(), state->walk.registers.values[CPU_SP],
                             copy + kept, MAX_STACK_COPY - kept);
    size_t added = state->left.window.high - state->left.window.low;
    if (!added) {
        return size;
    }
    state->walk.left = &state->left;
    state->window.high = state->window.low + kept;
    return kept + added;
}

/* Returns where the entry ends. */
static const uint8_t *leave_to_collector(struct capture *capture, struct slot *slot,
                                         struct unfinished_walk *state)
{
    bool is_in_place = (uintptr_t)state->window.bytes == state->window.low;
    if (is_in_place) {
        copy_stack(state, slot, capture->stack_top);
    }
    size_t size = state->window.high - state->window.low;
    uint8_t *words = (uint8_t *)(state + 1);
    if (goroutine_has_layout()) {
        size = add_goroutine_stack(state, words, size);
    }
    code_view_sight_all(&state->view, (const void *)words, size / sizeof(uintptr_t));
    state->view.is_live = false;
    capture->unfinished = state;
    return words + size;
}

/* Closes the gap that the walk has left after its frames. Returns where the entry ends. */
static const uint8_t *pack_stack_pointers(struct capture *capture)
{
    uintptr_t *packed = (uintptr_t *)(capture->frames + capture->depth);
    for (uint32_t i = 0; i < capture->depth; i++) {
        packed[i] = ((volatile uintptr_t *)capture->stack_pointers)[i]; /* so it calls no memmove */
    }
    capture->stack_pointers = packed;
    return (const uint8_t *)(packed + capture->depth);
}

/* The room for a copy of the stack is free until the walk. */
static struct script_trace python_frames(struct slot *slot, uintptr_t sp,
                                         struct script_frame *frames, uint32_t max_depth)
{
    _Static_assert(sizeof(struct python_scratch) <= MAX_STACK_COPY, "it must fit there");
    uintptr_t top = stack_top_of(slot);
    struct python_request request = {
        .thread = {.id = (uintptr_t)pthread_self(), .sp = sp, .top = top},
        .is_own_thread = true,
        .scratch = (void *)(frames + max_depth)};
    if (is_above(&slot->proven_stack_low, sp, top)) {
        request.thread.stack = (struct stack_window){sp, top, (const uint8_t *)sp};
    }
    return python_snapshot(&request, frames, max_depth);
}

size_t capture_thread(struct capture *capture, struct slot *slot, const ucontext_t *context,
                      uint32_t max_depth)
{
    uint8_t *text = (uint8_t *)(capture + 1);
    /* Pairs with set_current in context.c. */
    struct prof_context *current = atomic_load_explicit(&current_context, memory_order_acquire);
    capture->context = context_snapshot(current, text);
    context_mark_sampled(current);
    struct script_frame *scripts =
        (void *)(text + aligned(capture->context.size + log_span_ids_size(&capture->context)));
    capture->script = script_snapshot(script_stack(), scripts, max_depth);
    if (!capture->script.count && python_is_sampled()) {
        capture->script = python_frames(slot, cpu_context_sp(context), scripts, max_depth);
    }
    capture->frames = (raw_frame *)(scripts + capture->script.count);
    bool has_script = capture->script.count > 0;
    capture->stack_pointers = has_script ? capture->frames + max_depth : NULL;
    capture->stack_top = stack_top_of(slot);
    capture->unfinished = NULL;
    capture->unproven_sp = 0;
    if (is_above(&slot->stack_low, cpu_context_sp(context), capture->stack_top)) {
        capture->depth =
            walk_quickly(context, capture->stack_top, capture->frames, capture->stack_pointers,
                         max_depth, &slot->hints, &capture->end);
        if (capture->depth) {
            const uint8_t *end = has_script ? pack_stack_pointers(capture)
                                            : (uint8_t *)(capture->frames + capture->depth);
            return (size_t)(end - (uint8_t *)capture);
        }
    }

    /* The handler's stack is the host's, and may be nearly full, so the walk lives in the ring. */
    size_t words = has_script ? 2 * (size_t)max_depth : max_depth;
    struct unfinished_walk *state = (struct unfinished_walk *)(capture->frames + words);
    state->walk = (struct walk){.max_depth = max_depth,
                                .frames = capture->frames,
                                .stack_pointers = capture->stack_pointers};
    cpu_registers_of_context(&state->walk.registers, context);
    code_view_begin(&state->view);

    capture->end = walk_stacks(capture, slot, state);
    capture->depth = state->walk.depth;
    const uint8_t *end = (const uint8_t *)(capture->frames + capture->depth);
    if (capture->end == WALK_NEEDS_RULE || capture->end == WALK_NEEDS_REGISTER) {
        end = leave_to_collector(capture, slot, state);
    } else if (capture->stack_pointers) {
        end = pack_stack_pointers(capture);
    }
    return (size_t)(end - (const uint8_t *)capture);
}

size_t capture_nothing(struct capture *capture, enum loss_reason reason)
{
    struct weight weight = capture->weight;
    weight.reason = weight.unsampled_us > weight.sampled_us ? weight.reason : reason;
    weight.unsampled_us += weight.sampled_us;
    weight.sampled_us = 0;
    *capture = (struct capture){.time_ns = capture->time_ns, .weight = weight, .end = WALK_BROKEN};
    return sizeof *capture;
}
