#include "stacks/blocked_thread.h"

#include "base/memory.h"
#include "base/safe_read.h"
#include "process/mutex_wait.h"
#include "runtimes/blocked_script.h"
#include "runtimes/generated_code.h"
#include "runtimes/interleave.h"
#include "sampler/capture.h"
#include "sampler/context.h"
#include "sampler/goroutine.h"
#include "sampler/python_runtime.h"
#include "sampler/python_stack.h"
#include "stacks/blocked_walk.h"
#include "stacks/call_helpers.h"
#include "stacks/naming.h"

#include <sys/syscall.h>

enum {
    LARGEST_COPY = 256 * 1024,
    ARGUMENTS_SLACK = 16,
};

extern void *__libc_stack_end;

static struct workspace {
    uint8_t stack[LARGEST_COPY];
    raw_frame raw_frames[MAX_WALK_DEPTH];
    uintptr_t stack_pointers[MAX_WALK_DEPTH];
    struct script_frame script_frames[MAX_WALK_DEPTH];
    struct log_frame frames[MAX_WALK_DEPTH];
    struct code_view view;
    uint8_t context_text[CONTEXT_MAX_TEXT];
    struct python_scratch python;
} * workspace;

/* A created thread's stack ends below its thread pointer. */
static uintptr_t stack_top_of(const struct blocked_thread *thread)
{
    return thread->tid == sampler.main_stack_tid ? (uintptr_t)__libc_stack_end + ARGUMENTS_SLACK
                                                 : thread->thread_pointer;
}

/* On another stack, such as a coroutine's, the copy ends at the limit or at the first unreadable
 * page. */
static struct stack_window copy_stack(const struct blocked_thread *thread)
{
    uintptr_t low = thread->entry.sp & ~(sizeof(uintptr_t) - 1);
    uintptr_t top = stack_top_of(thread);
    size_t size = low < top && top - low < LARGEST_COPY ? top - low : LARGEST_COPY;
    size = low ? safe_read_some(workspace->stack, low, size) : 0;
    return (struct stack_window){low, low + size, workspace->stack};
}

static struct log_stack unwind(const struct kernel_entry *entry, const struct stack_window *window,
                               const struct left_stack *left, uint32_t max_depth)
{
    struct walk walk = {.max_depth = max_depth,
                        .frames = workspace->raw_frames,
                        .stack_pointers = workspace->stack_pointers,
                        .left = left};
    walk.registers.pc = entry->pc;
    walk.registers.values[CPU_SP] = entry->sp;
    walk.registers.known = 1U << CPU_SP;
    code_view_begin(&workspace->view);

    enum walk_end end = entry->pc ? blocked_walk(&walk, window, &workspace->view) : WALK_BROKEN;
    uint32_t named = name_frames(walk.frames, walk.depth, workspace->frames);
    return (struct log_stack){workspace->frames, named, end != WALK_AT_ROOT || named < walk.depth};
}

/* A wait for the GIL ends in a frame that says so, since most interpreters are stripped. */
static struct script_trace python_frames(const struct blocked_thread *thread,
                                         const struct stack_window *window, uint32_t max_depth)
{
    static struct python_code gil = {
        .log = {.kind = FUNCTION_SCRIPT, .name = FUNCTION_NAME_GIL_WAIT}};
    struct script_frame *frames = workspace->script_frames;
    uint32_t added =
        thread->entry.call == SYS_futex && python_runtime_is_gil(thread->entry.arguments[0]);
    frames[0] = (struct script_frame){.python_code = &gil, .is_python = true};
    struct python_request request = {
        .thread = {thread->thread_pointer, window->low, stack_top_of(thread), *window},
        .scratch = &workspace->python};
    struct script_trace trace = python_snapshot(&request, frames + added, max_depth - added);
    return (struct script_trace){frames, trace.count + added, trace.is_cut && trace.count};
}

static bool has_run(const struct blocked_thread *thread)
{
    return clock_read(clock_of_thread(thread->tid)) != thread->cpu_ns;
}

bool blocked_thread_capture(struct blocked_thread *thread, uint32_t max_depth)
{
    workspace = workspace ? workspace : memory_alloc(sizeof *workspace);
    if (!workspace) {
        return false;
    }
    struct stack_window window = copy_stack(thread);
    size_t copied = window.high - window.low;
    struct left_stack left = goroutine_copy_stack(thread->thread_pointer, thread->entry.sp,
                                                  workspace->stack + copied, LARGEST_COPY - copied);
    thread->context = thread_context(thread->thread_pointer, workspace->context_text);
    struct script_trace script =
        blocked_script_snapshot(thread->thread_pointer, workspace->script_frames, max_depth);
    if (!script.count && python_is_sampled()) {
        script = python_frames(thread, &window, max_depth);
    }
    generated_code_look_at(clock_now()); /* a moment at which the thread is known to be there */
    if (has_run(thread)) {
        return false;
    }
    thread->stack = unwind(&thread->entry, &window, &left, max_depth);
    /* Once it has left a module from dlopen, the walk may have met another at that address. */
    if (workspace->view.count && has_run(thread)) {
        return false;
    }
    thread->mutex = mutex_waited_for(&thread->entry, &thread->stack);
    if (script.count) {
        thread->stack = interleave(thread->stack, workspace->stack_pointers, &script);
    }
    thread->stack = without_call_helpers(thread->stack, workspace->raw_frames);
    return true;
}

void blocked_thread_release(void)
{
    memory_free(workspace, sizeof *workspace);
    workspace = NULL;
}

void blocked_thread_reset_after_fork(void)
{
    workspace = NULL;
}
