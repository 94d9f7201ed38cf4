#include "stacks/cut_stacks.h"

#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "runtimes/hotspot.h"

#include <stdio.h>

/* Any program has a few. The repeats are for later segments and viewers. */
enum { CUTS_BEFORE_NOTE = 20, CUTS_BETWEEN_NOTES = 500 };

static bool is_due(uint32_t *count)
{
    return ++*count % CUTS_BETWEEN_NOTES == CUTS_BEFORE_NOTE;
}

static const char *explain_outside_modules(uintptr_t address)
{
    static uint32_t count;
    if (generated_code_at(address) || !is_due(&count)) {
        return NULL;
    }
    if (hotspot_is_unreadable()) {
        return "stacks end in Java code, as this JVM cannot be read; run it with "
               "-XX:+PreserveFramePointer, and write its map with 'jcmd PID Compiler.perfmap'";
    }
    return "stacks end in generated code that is listed nowhere; have the runtime keep frame "
           "pointers and write a perf map, as with 'node --perf-basic-prof'";
}

/* NULL if the frame has a rule, so that it was the copy of the stack that ran out. */
static const char *cause_in_module(struct module *module, uintptr_t address)
{
    if (module_learn(module, address)) {
        rule_id rule = rule_table_find(&module->range.rules, address - module->range.start);
        return rule == RULE_UNUSABLE ? "whose unwind data is broken, or too intricate; check the "
                                       ".cfi directives of its assembly code"
                                     : NULL;
    }
    if (module_is_go_code(module, address)) {
        return CPU_ELF_MACHINE == EM_X86_64
                   ? "where Go has switched stacks; from outside, its C code needs "
                     "CGO_CFLAGS=-fno-omit-frame-pointer"
                   : "where Go has switched stacks, which is followed on x86-64 only";
    }
    if (module->debug_frames.is_compressed) {
        return "whose unwind data is in a compressed .debug_frame; unpack it with 'objcopy "
               "--decompress-debug-sections'";
    }
    return "which has code without unwind data; build it with -fasynchronous-unwind-tables";
}

const char *explain_cut_stack(raw_frame last)
{
    static char text[LOG_MAX_NOTE];
    uintptr_t address = raw_frame_address(last) - raw_frame_is_return(last);
    struct module *module = modules_find_by_id(raw_frame_module(last), address);
    if (!module) {
        return explain_outside_modules(address);
    }
    const char *cause = cause_in_module(module, address);
    if (!cause || !is_due(&module->cut_stacks)) {
        return NULL;
    }
    snprintf(text, sizeof text, "stacks end in %.256s, %s", module->log.path, cause);
    return text;
}
