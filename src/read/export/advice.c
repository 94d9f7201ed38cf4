#include "export/advice.h"

#include "base/compare.h"
#include "text/quantity.h"
#include "text/short_name.h"

#include <stdio.h>
#include <string.h>

enum {
    LEAST_PERCENT = 2,
    MOST_PLACES = 4,
    LEAST_PLACE_IN = 1000, /* parts of the profile, for any but the first */
    LONGEST_PLACE = 100,
    DEPTH_SLACK = 64, /* a few frames of a stack may have been left out on purpose */
};

/* A sentence is `before`, the places, and `after`. */
static const struct {
    const char *code;
    const char *before;
    const char *after;
} causes[ADVICE_CAUSE_COUNT] = {
    [ADVICE_STRIPPED] = {"stripped", "functions have no names in ",
                         ", for lack of symbols; install the debug package (NAME-dbgsym on "
                         "Debian), or give the directory of an unstripped copy with --debug-dir"},
    [ADVICE_NO_BUILD_ID] = {"no_build_id", "functions have no names in ",
                            ", for lack of symbols and of a build id to find a debug file by; do "
                            "not strip, or link with -Wl,--build-id"},
    [ADVICE_LACKED_FILE] = {"lacked_file", "only exported functions can have names in ",
                            ", whose file was deleted or replaced, or could not be read, while "
                            "recording; keep the file (or its memfd open), record as root, or give "
                            "the directory of a copy of that name with --debug-dir"},
    [ADVICE_IN_KERNEL] = {"kernel", "functions have no names in ",
                          ", which is the kernel's code and does not show all its symbols; go by "
                          "their callers"},
    [ADVICE_NO_MODULE] =
        {"no_module", "frames are ",
         ", as their code is in no file; have the runtime that generates it "
         "write a perf map (--perf-map applies one that came late), or call prof_jit_add"},
    [ADVICE_SHARED_CODE] = {"shared_code", "other functions have the very same code as ",
                            ", and may be what ran; unless they are aliases, link without --icf "
                            "and compile with gcc's -fno-ipa-icf to tell them apart"},
    [ADVICE_NO_UNWIND_DATA] = {"no_unwind_data", "stacks end early in ",
                               ", in code with no unwind data; compile it with "
                               "-fasynchronous-unwind-tables, and give assembly .cfi directives"},
    [ADVICE_UNUSABLE_UNWIND_DATA] = {"unusable_unwind_data", "stacks end early in ",
                                     ", whose unwind data is broken, or too intricate; check the "
                                     ".cfi directives of its assembly code"},
    [ADVICE_COMPRESSED_UNWIND_DATA] = {"compressed_unwind_data", "stacks end early in ",
                                       ", whose unwind data is in a compressed .debug_frame; "
                                       "unpack it with 'objcopy --decompress-debug-sections'"},
    [ADVICE_CUT_IN_GO] =
        {"cut_in_go", "stacks end early in ",
         ", where Go has switched stacks; that is followed for Go 1.18 to 1.26 on "
         "x86-64, and from outside its C code needs CGO_CFLAGS=-fno-omit-frame-pointer"},
    [ADVICE_UNKNOWN_GO] = {"unknown_go", "stacks end early in ",
                           ", whose version of Go has tables that cannot be read; build it with Go "
                           "1.18 to 1.26"},
    [ADVICE_CUT_IN_JAVA] =
        {"cut_in_java", "stacks end early in ",
         " that could not be read from the JVM; unless that is HotSpot 11 to 25 on x86-64, run "
         "Java 17 or later "
         "with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, "
         "and read the log with --perf-map /tmp/perf-PID.map"},
    [ADVICE_CUT_AMONG_METHODS] =
        {"cut_among_methods", "stacks end early in ",
         " of the JVM, as they do after 64 KB, within a virtual thread, or with --perf-map at the "
         "interpreter; 'prof report --tree' shows the methods below [truncated]"},
    [ADVICE_CUT_IN_LACKED_FILE] = {"cut_in_lacked_file", "stacks end early in ",
                                   ", whose file was deleted or replaced, or could not be read, "
                                   "while recording; keep the file, or record as root"},
    [ADVICE_CUT_IN_GENERATED_CODE] = {"cut_in_generated_code", "stacks end early in ",
                                      "; have the runtime keep frame pointers and write a perf "
                                      "map, as with 'node --perf-basic-prof'"},
    [ADVICE_TOO_DEEP] = {"too_deep", "stacks end early in ",
                         ", at the limit on their depth; raise --max-depth"},
    [ADVICE_CUT_IN_SCRIPT] = {"cut_in_script", "stacks end early in ",
                              "; 'prof report --interpreter' shows where and why"},
    [ADVICE_CUT_OUTSIDE] = {"cut_outside", "stacks end early in ",
                            ": the caller is beyond what perf events copy, or on another stack; "
                            "for deep stacks, record without --outside or --pid"},
    [ADVICE_CUT_OTHERWISE] =
        {"cut_otherwise", "stacks end early in ",
         ": the caller is on another stack, as a coroutine's is, or was over 64 KB up the stack "
         "when new code was first sampled; a longer recording has fewer of the latter"},
};

struct advised_stack {
    const struct prof_stack *stack; /* NULL unless it has weight */
    uint64_t weight;
    bool is_searched;
    const struct prof_function *unnamed; /* the innermost that matters, as a caller; or NULL */
};

/* A module, or for shared code a function. */
struct place {
    struct {
        uint64_t cause;
        const char *name;
    } key;
    uint64_t weight;
};

struct recorded {
    uint32_t max_depth; /* the least of any recording */
    bool is_outside;
    bool has_jvm;
};

void advisor_add(struct advisor *advisor, const struct prof_stack *stack, uint64_t weight)
{
    if (stack->id >= advisor->capacity) {
        advisor->stacks = pool_reserve(advisor->stacks, &advisor->capacity, (size_t)stack->id + 1,
                                       sizeof *advisor->stacks);
    }
    advisor->stacks[stack->id].stack = stack;
    advisor->stacks[stack->id].weight += weight;
    advisor->total += weight;
}

void advisor_add_profile(struct advisor *advisor, const prof_profile *profile)
{
    const struct prof_stack *stack;
    uint64_t weight;
    for (size_t i = 0; (stack = prof_profile_stack(profile, i, &weight)); i++) {
        advisor_add(advisor, stack, weight);
    }
}

static bool is_unnamed(const struct prof_function *function)
{
    return function->kind == PROF_CODE_NATIVE && !function->symbol[0];
}

/* Nobody misses the names of the code that starts a program or a thread. */
static bool is_missed_as_caller(const struct prof_stack *stack)
{
    const struct prof_function *function = stack->frame->function;
    const char *module = function->module ? function->module->name : "";
    return is_unnamed(function) && stack->caller && strcmp(module, "libc.so.6") != 0 &&
           strcmp(module, "libpthread.so.0") != 0;
}

/* Stacks share their callers, so each remembers the answer. */
static const struct prof_function *find_unnamed(struct advisor *advisor,
                                                const struct prof_stack *leaf)
{
    if (is_unnamed(leaf->frame->function)) {
        return leaf->frame->function;
    }
    const struct prof_stack *end = leaf;
    while (end && !advisor->stacks[end->id].is_searched && !is_missed_as_caller(end)) {
        end = end->caller;
    }
    const struct prof_function *found = NULL;
    if (end) {
        const struct advised_stack *known = &advisor->stacks[end->id];
        found = known->is_searched ? known->unnamed : end->frame->function;
    }
    for (; leaf != end; leaf = leaf->caller) {
        advisor->stacks[leaf->id].is_searched = true;
        advisor->stacks[leaf->id].unnamed = found;
    }
    return found;
}

static enum advice_cause why_unnamed(const struct prof_module *module)
{
    if (!module) {
        return ADVICE_NO_MODULE;
    }
    if (module->name[0] == '[') {
        return ADVICE_IN_KERNEL;
    }
    if (module->lacked_file) {
        return ADVICE_LACKED_FILE;
    }
    return module->build_id[0] ? ADVICE_STRIPPED : ADVICE_NO_BUILD_ID;
}

static enum advice_cause why_cut(const struct prof_function *outermost, uint32_t depth,
                                 struct recorded recorded)
{
    if (depth >= recorded.max_depth - recorded.max_depth / DEPTH_SLACK) {
        return ADVICE_TOO_DEEP;
    }
    if (outermost->kind == PROF_CODE_SCRIPT) {
        return ADVICE_CUT_IN_SCRIPT;
    }
    if (!outermost->module && recorded.has_jvm) {
        return is_unnamed(outermost) ? ADVICE_CUT_IN_JAVA : ADVICE_CUT_AMONG_METHODS;
    }
    if (!outermost->module) {
        return ADVICE_CUT_IN_GENERATED_CODE;
    }
    switch (outermost->unwind_gap) {
    case PROF_GAP_NO_DATA:
        return outermost->module->lacked_file ? ADVICE_CUT_IN_LACKED_FILE : ADVICE_NO_UNWIND_DATA;
    case PROF_GAP_UNUSABLE:
        return ADVICE_UNUSABLE_UNWIND_DATA;
    case PROF_GAP_COMPRESSED:
        return ADVICE_COMPRESSED_UNWIND_DATA;
    case PROF_GAP_GO_SWITCH:
        return ADVICE_CUT_IN_GO;
    case PROF_GAP_GO_VERSION:
        return ADVICE_UNKNOWN_GO;
    case PROF_GAP_NONE:
        break;
    }
    return recorded.is_outside ? ADVICE_CUT_OUTSIDE : ADVICE_CUT_OTHERWISE;
}

static void charge(struct table *places, enum advice_cause cause, const char *name, uint64_t weight)
{
    struct place model = {.key = {cause, name}};
    ((struct place *)table_row(places, &model.key, sizeof model.key, sizeof model))->weight +=
        weight;
}

static void charge_cut(struct table *places, const struct advised_stack *advised,
                       struct recorded recorded)
{
    const struct prof_function *outermost = NULL;
    uint32_t depth = 0;
    for (const struct prof_stack *stack = advised->stack; stack->caller; stack = stack->caller) {
        outermost = stack->frame->function;
        depth += !stack->frame->is_inlined;
    }
    if (outermost) {
        const char *code = outermost->kind == PROF_CODE_SCRIPT ? "scripts" : "generated code";
        charge(places, why_cut(outermost, depth, recorded),
               outermost->module ? outermost->module->name : code, advised->weight);
    }
}

static void examine(struct advisor *advisor, const struct advised_stack *advised,
                    struct recorded recorded, struct table *places)
{
    const struct prof_function *unnamed = find_unnamed(advisor, advised->stack);
    if (unnamed) {
        charge(places, why_unnamed(unnamed->module),
               unnamed->module ? unnamed->module->name : unnamed->name, advised->weight);
    }
    const struct prof_stack *running = advised->stack;
    while (running->frame->is_inlined && running->caller) {
        running = running->caller;
    }
    if (running->frame->function->other_names[0]) {
        charge(places, ADVICE_SHARED_CODE, running->frame->function->name, advised->weight);
    }
    if (advised->stack->is_truncated) {
        charge_cut(places, advised, recorded);
    }
}

static struct recorded survey_recordings(const prof_reader *reader)
{
    struct recorded recorded = {.max_depth = UINT32_MAX};
    const struct prof_recording_info *each;
    for (size_t i = 0; (each = prof_reader_recording(reader, i)); i++) {
        if (each->max_depth && each->max_depth < recorded.max_depth) {
            recorded.max_depth = each->max_depth;
        }
        recorded.is_outside |= each->is_outside;
    }
    const struct prof_function *function;
    for (size_t id = 0; !recorded.has_jvm && (function = prof_reader_function(reader, id)); id++) {
        recorded.has_jvm = function->module && strcmp(function->module->name, "libjvm.so") == 0;
    }
    return recorded;
}

static int by_cause_and_weight(const void *left, const void *right)
{
    const struct place *a = *(void *const *)left;
    const struct place *b = *(void *const *)right;
    return then_by(COMPARE(a->key.cause, b->key.cause),
                   then_by(COMPARE(b->weight, a->weight), strcmp(a->key.name, b->key.name)));
}

/* The places are of one cause, heaviest first. */
static void put_into_words(struct advice *advice, void *const *places, size_t count, uint64_t total)
{
    char *end = stpcpy(advice->text, causes[advice->cause].before);
    size_t shown = 0;
    for (; shown < count && shown < MOST_PLACES; shown++) {
        const struct place *place = places[shown];
        if (shown > 0 && place->weight < total / LEAST_PLACE_IN) {
            break;
        }
        char room[SHORT_NAME_ROOM];
        end +=
            sprintf(end, "%s%.*s (%s)", shown ? ", " : "", LONGEST_PLACE,
                    short_name(place->key.name, NULL, room), share_text(place->weight, total).text);
    }
    if (shown < count) {
        end += sprintf(end, " and %zu more", count - shown);
    }
    bool needs_libdw = advice->cause == ADVICE_STRIPPED || advice->cause == ADVICE_LACKED_FILE;
    sprintf(end, "%s%s", causes[advice->cause].after,
            needs_libdw && !PROF_HAS_LIBDW
                ? "; reading such files takes a prof that is built with libdw"
                : "");
}

const struct advice *advisor_conclude(struct advisor *advisor, const prof_reader *reader)
{
    struct recorded recorded = survey_recordings(reader);
    struct table places = {0};
    for (size_t id = 0; id < advisor->capacity; id++) {
        if (advisor->stacks[id].weight) {
            examine(advisor, &advisor->stacks[id], recorded, &places);
        }
    }
    void **sorted = table_sorted(&places, by_cause_and_weight);
    struct advice *list = pool_alloc(ADVICE_CAUSE_COUNT + 1, sizeof *list);
    struct advice *next = list;
    for (size_t first = 0, end = 0; first < places.count; first = end) {
        uint64_t cause = ((const struct place *)sorted[first])->key.cause;
        uint64_t weight = 0;
        for (const struct place *place;
             end < places.count && (place = sorted[end])->key.cause == cause; end++) {
            weight += place->weight;
        }
        if (100.0 * (double)weight >= LEAST_PERCENT * (double)advisor->total) {
            *next = (struct advice){(enum advice_cause)cause, causes[cause].code, weight, ""};
            put_into_words(next++, sorted + first, end - first, advisor->total);
        }
    }
    pool_free((void *)sorted);
    table_clear(&places);
    pool_free(advisor->stacks);
    *advisor = (struct advisor){0};
    return list;
}
