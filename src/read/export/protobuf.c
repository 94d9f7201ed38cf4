#include "export/protobuf.h"

#include "base/pool.h"
#include "format/numbers.h"

#include <string.h>

enum { WIRE_VARINT = 0, WIRE_LENGTH_DELIMITED = 2, WIRE_TYPE_BITS = 3 };

static uint8_t *make_room(struct message *message, size_t size)
{
    message->bytes = pool_reserve(message->bytes, &message->capacity, message->size + size, 1);
    return message->bytes + message->size;
}

void message_pack_uint(struct message *list, uint64_t value)
{
    uint8_t *end = make_room(list, VARINT_MAX_SIZE);
    list->size += varint_put(end, value);
}

void message_add_uint(struct message *message, unsigned field, uint64_t value)
{
    if (value != 0) {
        message_pack_uint(message, field << WIRE_TYPE_BITS | WIRE_VARINT);
        message_pack_uint(message, value);
    }
}

void message_add_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    message_pack_uint(message, field << WIRE_TYPE_BITS | WIRE_LENGTH_DELIMITED);
    message_pack_uint(message, size);
    if (size > 0) {
        memcpy(make_room(message, size), bytes, size);
        message->size += size;
    }
}

void message_add_part(struct message *message, unsigned field, struct message *part)
{
    message_add_bytes(message, field, part->bytes, part->size);
    pool_free(part->bytes);
}
