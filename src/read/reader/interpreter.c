#include "reader/interpreter.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* CPython keeps these prefixes for itself, but libraries such as numpy use them too. */
static bool has_pythons_name(const char *name)
{
    return starts_with(name, "_Py") ||
           (starts_with(name, "Py") && (name[2] == '_' || (name[2] >= 'A' && name[2] <= 'Z')));
}

/* In a program that has Python linked into itself, only the name tells whose a function is. */
static bool is_interpreters(const struct prof_frame *frame)
{
    const struct prof_module *module = frame->function->module;
    return module &&
           (starts_with(module->name, "python3") || starts_with(module->name, "libpython3") ||
            (has_pythons_name(frame->function->name) && !strstr(module->name, ".so")));
}

static bool has_script_frame(const struct prof_stack *stack)
{
    while (stack && stack->frame->function->kind != PROF_CODE_SCRIPT) {
        stack = stack->caller;
    }
    return stack != NULL;
}

/* The first script frame shows that the interpreter's frames before it are to go too. */
static const struct prof_stack *add_first_script_frame(struct store *store,
                                                       const struct prof_stack *caller,
                                                       const struct prof_frame *frame)
{
    const struct prof_frame **kept = calloc(caller->depth + 1U, sizeof(void *));
    if (!kept) {
        return NULL;
    }
    uint32_t count = 0;
    kept[count++] = frame;
    const struct prof_stack *stack = NULL;
    for (; caller; caller = caller->caller) {
        if (caller->is_truncated && !caller->caller) {
            stack = caller;
        } else if (!is_interpreters(caller->frame)) {
            kept[count++] = caller->frame;
        }
    }
    do {
        stack = store_stack(store, stack, kept[--count]);
    } while (stack && count > 0);
    free((void *)kept);
    return stack;
}

const struct prof_stack *stack_without_interpreter(struct store *store,
                                                   const struct prof_stack *caller,
                                                   const struct prof_frame *frame)
{
    if (caller && frame->function->kind == PROF_CODE_SCRIPT && !has_script_frame(caller)) {
        return add_first_script_frame(store, caller, frame);
    }
    return is_interpreters(frame) && has_script_frame(caller) ? caller
                                                              : store_stack(store, caller, frame);
}
