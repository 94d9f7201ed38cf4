/* Prints the ten hottest functions of a log:  hottest prof.log */
#include <prof/reader.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    prof_reader *reader = NULL;
    prof_profile *profile = NULL;
    const struct prof_node *flat = NULL;
    if (prof_reader_open(argc > 1 ? argv[1] : "prof.log", 0, &reader) < 0 ||
        prof_profile_load(reader, NULL, &profile) < 0 ||
        prof_profile_view(profile, PROF_VIEW_FLAT, &flat) < 0) {
        fprintf(stderr, "%s\n", prof_reader_last_error());
    } else {
        const struct prof_node *node = flat->first_child;
        for (int i = 0; node && i < 10; i++, node = node->next) {
            printf("%8.3f s  %s\n", (double)node->self_ns / 1e9, node->function->name);
        }
    }
    prof_profile_free(profile);
    prof_reader_close(reader);
    return flat ? 0 : 1;
}
