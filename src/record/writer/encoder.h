/* Turns one recording's events into chunks.
 *
 * When the sink refuses a chunk the encoder stalls: it only counts events, and at each flush
 * offers the sink a new epoch that starts with the count. */
#ifndef PROF_WRITER_ENCODER_H
#define PROF_WRITER_ENCODER_H

#include "writer/definitions.h"

struct encoder {
    struct chunk_writer writer;
    struct definitions definitions;
    uint32_t ids_per_epoch; /* may be lowered after encoder_init */
    uint64_t latest_ns;
    struct log_totals lost; /* all that refused chunks stood for, once it is reported */
};

/* The encoder must not move afterwards. Its header goes out with the first flush at the latest. */
void encoder_init(struct encoder *encoder, const struct log_header *header, struct chunk_sink sink);

/* Frees the encoder's memory without writing anything. */
void encoder_release(struct encoder *encoder);

void encoder_add(struct encoder *encoder, const struct log_event *event);

/* The events that follow belong to a process with this title. */
void encoder_set_title(struct encoder *encoder, const char *title);

/* The event for allocations that were sampled and could not be kept. */
struct log_event lost_allocations(uint64_t time_ns, enum loss_reason reason, uint64_t bytes,
                                  uint64_t count);

/* Hands the sink everything so far. */
void encoder_flush(struct encoder *encoder);

/* Writes an end record and flushes. After END_SEGMENT, further events start a new epoch. */
void encoder_end(struct encoder *encoder, uint64_t time_ns, enum end_reason reason);

#endif
