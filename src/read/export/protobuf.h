/* As much of Protocol Buffers' encoding as pprof's format needs. All zeros is an empty message. */
#ifndef PROF_EXPORT_PROTOBUF_H
#define PROF_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

struct message {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

void message_add_uint(struct message *message, unsigned field, uint64_t value);
void message_add_bytes(struct message *message, unsigned field, const void *bytes, size_t size);

/* Adds an element to `list`, which then goes into a message as a packed repeated field. */
void message_pack_uint(struct message *list, uint64_t value);

/* Adds `part`, and frees it. */
void message_add_part(struct message *message, unsigned field, struct message *part);

#endif
