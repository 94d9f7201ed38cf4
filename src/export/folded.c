#include "export/folded.h"

#include "text/inert.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static int write_line(FILE *out, const struct prof_node *leaf)
{
    size_t depth = leaf->depth;
    const char **names = calloc(depth, sizeof *names);
    if (!names) {
        return -ENOMEM;
    }
    const struct prof_node *node = leaf;
    for (size_t i = depth; i-- > 0; node = node->parent) {
        names[i] = node->function->name;
    }
    for (size_t i = 0; i < depth; i++) {
        inert_print_reserving(out, names[i], ";");
        fputc(i + 1 < depth ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", leaf->self_ns);
    free(names);
    return 0;
}

int folded_write(FILE *out, prof_profile *profile)
{
    const struct prof_node *root;
    int error = prof_profile_view(profile, PROF_VIEW_TREE, &root);
    if (error < 0) {
        return error;
    }
    for (const struct prof_node *node = root->first_child; node && error == 0 && !ferror(out);
         node = prof_node_after(node, true)) {
        if (node->self_ns > 0) {
            error = write_line(out, node);
        }
    }
    return error;
}
