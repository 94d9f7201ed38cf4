/* Reads the fields of one record. Those missing at its end are zero or empty. */
#ifndef PROF_READER_FIELDS_H
#define PROF_READER_FIELDS_H

#include "format/numbers.h"

#include <stdbool.h>

/* After a malformed field it reads as if at the end, so one check of `is_bad` is enough. */
struct fields {
    const uint8_t *at;
    const uint8_t *end;
    bool is_bad;
};

static inline size_t fields_left(const struct fields *fields)
{
    return (size_t)(fields->end - fields->at);
}

static inline uint64_t fields_reject(struct fields *fields)
{
    fields->is_bad = true;
    fields->at = fields->end;
    return 0;
}

static inline uint64_t field_long_number(struct fields *fields)
{
    uint64_t value;
    size_t size = varint_get(fields->at, fields_left(fields), &value);
    fields->at += size;
    return size ? value : fields_reject(fields);
}

__attribute__((always_inline)) static inline uint64_t field_number(struct fields *fields)
{
    if (fields->at == fields->end) {
        return 0;
    }
    if (*fields->at < 0x80) {
        return *fields->at++;
    }
    /* Most times and ids have two or three bytes. */
    const uint8_t *at = fields->at;
    if (fields_left(fields) >= 2 && at[1] < 0x80) {
        fields->at += 2;
        return (at[0] & 0x7fU) | (uint64_t)at[1] << 7;
    }
    if (fields_left(fields) >= 3 && at[2] < 0x80) {
        fields->at += 3;
        return (at[0] & 0x7fU) | (at[1] & 0x7fU) << 7 | (uint64_t)at[2] << 14;
    }
    return field_long_number(fields);
}

static inline uint64_t field_up_to(struct fields *fields, uint64_t highest)
{
    uint64_t value = field_number(fields);
    return value <= highest ? value : fields_reject(fields);
}

static inline uint32_t field_u32(struct fields *fields)
{
    return (uint32_t)field_up_to(fields, UINT32_MAX);
}

/* A length and that many bytes. */
static inline struct fields field_bytes(struct fields *fields)
{
    uint64_t size = field_number(fields);
    if (size > fields_left(fields)) {
        size = fields_reject(fields);
    }
    fields->at += size;
    return (struct fields){fields->at - size, fields->at, false};
}

#endif
