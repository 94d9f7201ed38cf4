/* Loads here are relaxed because the thread reads its own stores. Each release store pairs with a
 * load in script_snapshot or capture_thread. */
#include "sampler/script_stack.h"

#include "base/failure.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { LARGEST_CAPACITY = 1 << 20 };

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t own_stack_key;
static bool has_key;

static _Thread_local prof_script_stack *own_stack;
static _Thread_local uint64_t frames_without_stack; /* pushed while there was no memory */

static atomic_bool has_imbalance; /* relaxed: it stands alone */

static prof_script_stack *running_stack(void)
{
    return atomic_load_explicit(&current_script_stack, memory_order_relaxed);
}

static void run_on(prof_script_stack *stack)
{
    atomic_store_explicit(&current_script_stack, stack, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst); /* before the one that it replaces is changed */
}

static uint64_t depth_of(const prof_script_stack *stack)
{
    return atomic_load_explicit(&stack->depth, memory_order_relaxed);
}

static prof_script_stack *resumer_of(const prof_script_stack *stack)
{
    return atomic_load_explicit(&stack->resumer, memory_order_relaxed);
}

static void note_imbalance(void)
{
    atomic_store_explicit(&has_imbalance, true, memory_order_relaxed);
}

bool script_take_imbalance(void)
{
    return atomic_exchange_explicit(&has_imbalance, false, memory_order_relaxed);
}

static prof_script_stack *allocate(uint32_t capacity)
{
    int saved_errno = errno;
    prof_script_stack *stack = malloc(sizeof *stack + capacity * sizeof *stack->slots);
    errno = saved_errno;
    if (stack) {
        *stack = (prof_script_stack){.capacity = capacity};
    }
    return stack;
}

static void free_own_stack(void *stack)
{
    /* A coroutine that the thread ends in can go on in another, and must not lead back here. */
    while (running_stack() && running_stack()->is_resumed) {
        script_yield();
    }
    run_on(NULL);
    own_stack = NULL;
    free(stack);
}

static void create_key(void)
{
    has_key = pthread_key_create(&own_stack_key, free_own_stack) == 0;
}

/* Out of line, so that the usual push saves no registers. */
__attribute__((noinline)) static void push_first(const prof_script_function *function,
                                                 const void *native_frame)
{
    pthread_once(&key_once, create_key);
    if (!own_stack && has_key && frames_without_stack == 0) {
        own_stack = allocate(PROF_SCRIPT_DEPTH);
        if (own_stack && pthread_setspecific(own_stack_key, own_stack) != 0) {
            free_own_stack(own_stack);
        }
    }
    if (own_stack) {
        run_on(own_stack);
        script_push(function, native_frame);
    } else {
        frames_without_stack++;
    }
}

void script_push(const prof_script_function *function, const void *native_frame)
{
    prof_script_stack *stack = running_stack();
    if (!stack) {
        push_first(function, native_frame);
        return;
    }
    uint64_t depth = depth_of(stack);
    if (__builtin_expect(depth < stack->capacity, 1)) {
        struct script_slot *slot = &stack->slots[depth];
        slot->function = function;
        atomic_store_explicit(&slot->anchor, (uintptr_t)native_frame, memory_order_relaxed);
        atomic_store_explicit(&slot->line, 0, memory_order_relaxed);
    }
    atomic_store_explicit(&stack->depth, depth + 1, memory_order_release);
}

uint64_t script_depth(void)
{
    const prof_script_stack *stack = running_stack();
    return stack ? depth_of(stack) : frames_without_stack;
}

static void lower_depth(prof_script_stack *stack, uint64_t depth)
{
    atomic_store_explicit(&stack->depth, depth, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst); /* before the next push overwrites a slot */
}

void script_unwind(uint64_t depth)
{
    prof_script_stack *stack = running_stack();
    if (depth > script_depth()) {
        note_imbalance();
    } else if (stack) {
        lower_depth(stack, depth);
    } else {
        frames_without_stack = depth;
    }
}

void script_pop(void)
{
    prof_script_stack *stack = running_stack();
    uint64_t depth = stack ? depth_of(stack) : 0;
    if (__builtin_expect(depth > 0, 1)) {
        lower_depth(stack, depth - 1);
    } else {
        script_unwind(script_depth() - 1); /* with no frame at all, this is above any depth */
    }
}

void script_set_line(uint32_t line)
{
    prof_script_stack *stack = running_stack();
    uint64_t top = stack ? depth_of(stack) - 1 : 0;
    if (stack && top < stack->capacity) {
        atomic_store_explicit(&stack->slots[top].line, line, memory_order_relaxed);
    }
}

int script_stack_new(uint32_t capacity, prof_script_stack **out)
{
    if (!out) {
        return failure(EINVAL, "prof_script_stack_new needs a place for its result; it was NULL");
    }
    if (capacity > LARGEST_CAPACITY) {
        return failure(EINVAL, "a shadow stack holds at most %d frames", LARGEST_CAPACITY);
    }
    prof_script_stack *stack = allocate(capacity ? capacity : PROF_SCRIPT_DEPTH);
    if (!stack) {
        return failure(ENOMEM, "there is no memory for a shadow stack");
    }
    *out = stack;
    return 0;
}

static bool is_under_way(const prof_script_stack *stack)
{
    const prof_script_stack *each = running_stack();
    while (each && each != stack) {
        each = resumer_of(each);
    }
    return each != NULL;
}

void script_stack_free(prof_script_stack *stack)
{
    while (is_under_way(stack)) {
        if (running_stack()->is_resumed) {
            script_yield();
        } else {
            run_on(own_stack);
        }
    }
    int saved_errno = errno;
    free(stack);
    errno = saved_errno;
}

prof_script_stack *script_switch(prof_script_stack *stack)
{
    prof_script_stack *before = running_stack();
    run_on(stack ? stack : own_stack);
    return before == own_stack ? NULL : before;
}

void script_resume(prof_script_stack *stack, const void *native_frame)
{
    if (!stack || stack->is_resumed || is_under_way(stack)) {
        note_imbalance();
        return;
    }
    /* The native frames that ran these have returned since. */
    for (uint64_t i = 0; i < depth_of(stack) && i < stack->capacity; i++) {
        atomic_store_explicit(&stack->slots[i].anchor, (uintptr_t)native_frame,
                              memory_order_relaxed);
    }
    stack->is_resumed = true;
    atomic_store_explicit(&stack->resumer, running_stack(), memory_order_release);
    run_on(stack);
}

void script_yield(void)
{
    prof_script_stack *stack = running_stack();
    if (!stack || !stack->is_resumed) {
        note_imbalance();
        return;
    }
    run_on(resumer_of(stack));
    stack->is_resumed = false;
    atomic_store_explicit(&stack->resumer, NULL, memory_order_release);
}
