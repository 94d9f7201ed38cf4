#include "reader/diagnose.h"

#include "reader/fields.h"
#include "reader/intern.h"

#include <stdbool.h>
#include <string.h>

struct signature {
    const char *bytes;
    size_t size;
    const char *meaning;
};

#define SIGNATURE(bytes, meaning)                                                                  \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, meaning                                                          \
    }

static const char mangled[] =
    "is a libprof log that was mangled by a text-mode transfer; copy it again in binary mode";

static const struct signature other_formats[] = {
    SIGNATURE("PERFILE2", "is a perf.data file, not a libprof log; 'perf report' reads it"),
    SIGNATURE("\177ELF",
              "is an ELF program or library, not a libprof log; 'prof record' makes one"),
    SIGNATURE("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0",
              "is a gperftools profile, not a libprof log; 'pprof' reads it"),
    SIGNATURE("\3757zXZ", "is compressed with xz; decompress it first"),
    SIGNATURE("\4\"M\30", "is compressed with lz4; decompress it first"),
    SIGNATURE("FLR\0", "is a Java flight recording, not a libprof log; 'jfr' reads it"),
    SIGNATURE("BZh", "is compressed with bzip2; decompress it first"),
    SIGNATURE("PK\3\4", "is a zip archive; unpack it first"),
};

/* What becomes of the chunk marker when line ends or the character set are converted. */
static const struct signature mangled_markers[] = {
    SIGNATURE("\211p\n\n", mangled),     SIGNATURE("\211p\r\r", mangled),
    SIGNATURE("\211p\r\n\r\n", mangled), SIGNATURE("\tp\r\n", mangled),
    SIGNATURE("?p\r\n", mangled),        SIGNATURE("\302\211p", mangled),
    SIGNATURE("\342\200\260p", mangled), SIGNATURE("\357\277\275p", mangled),
};

/* What a decompressor has given, when it is still no log. */
static const struct signature compressed_again[] = {
    SIGNATURE("\37\213\10", "is compressed twice; decompress it first"),
    SIGNATURE("(\265/\375", "is compressed twice; decompress it first"),
};

static const char *match(const struct signature *signatures, size_t count, const uint8_t *start,
                         size_t size)
{
    for (size_t i = 0; i < count; i++) {
        const struct signature *signature = &signatures[i];
        if (size >= signature->size && memcmp(start, signature->bytes, signature->size) == 0) {
            return signature->meaning;
        }
    }
    return NULL;
}

const char *diagnose_other_format(const uint8_t *start, size_t size)
{
    return match(other_formats, COUNT_OF(other_formats), start, size);
}

static bool is_text(const uint8_t *start, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (start[i] < ' ' && start[i] != '\t' && start[i] != '\n' && start[i] != '\r') {
            return false;
        }
    }
    return true;
}

/* It has no signature, but all of its first fields are those of profile.proto. */
static bool is_pprof(const uint8_t *start, size_t size)
{
    enum { FEWEST_FIELDS = 4, LAST_FIELD = 15, WIRE_BYTES = 2 };
    enum { FIELDS_WITH_LENGTH = 0x7e | 1 << 11 | 1 << 13 }; /* 1 to 6, 11 and 13 */
    struct fields fields = {start, start + size, false};
    size_t count = 0;
    for (; fields_left(&fields) > 0; count++) {
        uint64_t tag = field_number(&fields);
        uint64_t field = tag >> 3;
        bool has_length = (tag & 7) == WIRE_BYTES;
        if (field == 0 || field > LAST_FIELD ||
            (has_length ? !(FIELDS_WITH_LENGTH >> field & 1) : tag & 7)) {
            return false;
        }
        if (has_length) {
            field_bytes(&fields);
        } else {
            field_number(&fields);
        }
    }
    return count >= FEWEST_FIELDS;
}

const char *diagnose(const uint8_t *start, size_t size)
{
    if (size == 0) {
        return "is empty";
    }
    const char *meaning = diagnose_other_format(start, size);
    if (!meaning) {
        meaning = match(mangled_markers, COUNT_OF(mangled_markers), start, size);
    }
    if (!meaning) {
        meaning = match(compressed_again, COUNT_OF(compressed_again), start, size);
    }
    if (meaning || is_text(start, size)) {
        return meaning ? meaning : "is a text file, not a libprof log";
    }
    return is_pprof(start, size) ? "is a pprof profile, not a libprof log; 'go tool pprof' reads it"
                                 : "is not a libprof log: it holds no chunk of one";
}
