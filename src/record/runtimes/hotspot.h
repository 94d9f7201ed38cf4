/* Java's frames, read from the JVM's own memory, so that it needs no option and no agent. For the
 * collector alone.
 *
 * A Java frame goes into a walk with its method's address in place of a code address. That way the
 * interpreter's frames and inlined ones have an address too, and a method is one function at every
 * tier. generated_code_at knows each address that the calls below have given out.
 *
 * The JVM is read after the sample was taken. What has been read about code serves only for samples
 * from before that reading, and is then checked again; a method's name serves for a second. */
#ifndef PROF_RUNTIMES_HOTSPOT_H
#define PROF_RUNTIMES_HOTSPOT_H

#include "runtimes/code_index.h"
#include "runtimes/hotspot_memory.h"

enum java_code {
    JAVA_COMPILED,
    JAVA_INTERPRETER,
    JAVA_STUB,
    JAVA_DISPATCH, /* a stub that makes no frame, and jumps on */
};

/* One place in the code cache. */
struct java_site {
    uintptr_t pc;
    bool is_return_address;
    enum java_code kind;
    uint64_t checked_ns;
    struct hotspot_blob blob;
    uint32_t count;
    uintptr_t functions[MOST_METHODS_AT_SITE]; /* the innermost first; for a stub, itself */
};

/* NULL unless the pc is in a JVM's code cache. The result lasts until the next call. */
const struct java_site *hotspot_site_at(struct code_view *view, uintptr_t pc,
                                        bool is_return_address, uint64_t time_ns);

/* Names the method, and returns whether there is one at the address. A site must have been found.
 */
bool hotspot_name_method(uintptr_t method, uint64_t time_ns);

/* NULL unless the address is that of a method that has been named, or of a site's stub. */
struct generated_code *hotspot_function_at(uintptr_t address);

/* All zeros is a process in which none has been found. The calls above are about the one that is
 * selected, which at first is this process. */
struct hotspot {
    struct jvm *jvm;
    bool is_unreadable;
};

void hotspot_select(struct hotspot *selected);
void hotspot_release(struct hotspot *released);

/* These three are about this process. */
bool hotspot_is_found(void);
void hotspot_close(void);
void hotspot_reset_after_fork(void);

#endif
