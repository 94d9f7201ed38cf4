#include "reader/diagnose.h"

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
    SIGNATURE("BZh9", "is compressed with bzip2; decompress it first"),
    SIGNATURE("PK\3\4", "is a zip archive; unpack it first"),
};

/* What becomes of the chunk marker when line ends or the character set are converted. */
static const struct signature mangled_markers[] = {
    SIGNATURE("\211p\n\n", mangled),     SIGNATURE("\211p\r\r", mangled),
    SIGNATURE("\211p\r\n\r\n", mangled), SIGNATURE("\tp\r\n", mangled),
    SIGNATURE("?p\r\n", mangled),        SIGNATURE("\302\211p", mangled),
    SIGNATURE("\342\200\260p", mangled), SIGNATURE("\357\277\275p", mangled),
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
        meaning = is_text(start, size) ? "is a text file, not a libprof log"
                                       : "is not a libprof log: it holds no chunk of one";
    }
    return meaning;
}
