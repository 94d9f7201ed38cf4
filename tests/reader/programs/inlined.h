/* Code in a header, whose file some tools get wrong. */
#ifndef TESTS_READER_PROGRAMS_INLINED_H
#define TESTS_READER_PROGRAMS_INLINED_H

extern volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned mix(unsigned value)
{
    sink = value;
    return value * 2654435761U + sink;
}

#endif
