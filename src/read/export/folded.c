/* Folded stacks: one line of `root;...;leaf NANOSECONDS` for each path through the call tree. */
#include "base/pool.h"
#include "export/formats.h"
#include "text/inert.h"

#include <inttypes.h>

static void write_line(FILE *out, const struct prof_node *leaf)
{
    size_t depth = leaf->depth;
    const char **names = pool_alloc(depth, sizeof *names);
    const struct prof_node *node = leaf;
    for (size_t i = depth; i-- > 0; node = node->parent) {
        names[i] = node->function->name;
    }
    for (size_t i = 0; i < depth; i++) {
        inert_print_reserving(out, names[i], ";");
        fputc(i + 1 < depth ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", leaf->self_ns);
    pool_free(names);
}

static int write_folded(FILE *out, struct export_source *source)
{
    prof_profile *profile;
    const struct prof_node *node = NULL;
    int error = source_load(source->reader, NULL, &profile);
    if (error == 0) {
        advisor_add_profile(&source->advisor, profile);
        source->advice = advisor_conclude(&source->advisor, source->reader);
        error = prof_profile_view(profile, PROF_VIEW_TREE, &node);
    }
    while (error == 0 && !ferror(out) && (node = prof_node_after(node, true))) {
        if (node->self_ns > 0) {
            write_line(out, node);
        }
    }
    return error;
}

const struct export_format folded_format = {
    .name = "folded",
    .suffix = ".folded",
    .write = write_folded,
};
