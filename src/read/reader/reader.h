/* What is behind the reader's handle. */
#ifndef PROF_READER_READER_H
#define PROF_READER_READER_H

#include "reader/decoder.h"
#include "reader/input_queue.h"

struct prof_reader {
    struct store *store;
    struct reporter reporter;
    struct filter filter;
    struct input_queue inputs;
    struct decoder decoder;
    bool has_started;
    bool has_chosen_live; /* since the last chunk */
    bool has_reached_end; /* of the inputs so far */
    bool has_explained_filters;
    int error;
    char *error_text;
};

#endif
