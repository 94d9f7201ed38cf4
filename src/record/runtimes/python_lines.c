/* A line table is a run of entries, each for 1 to 8 units of bytecode. Only an entry's first byte
 * has its top bit set; it also holds the entry's form and its number of units. The form says how
 * far the line moves. All else in an entry is about columns. */
#include "runtimes/python_lines.h"

enum {
    STARTS_ENTRY = 0x80,
    FORM_SAME_LINE = 10, /* and the two after it move on by 1 and 2 */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    DIGIT_BITS = 6,
    MORE_DIGITS = 1 << DIGIT_BITS,
};

/* The lowest digit comes first, and the lowest bit is the sign. */
static uint32_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint32_t number = 0;
    for (int shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        number |= (uint32_t)(*at % MORE_DIGITS) << shift;
        if (!(*at++ & MORE_DIGITS)) {
            break;
        }
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

static uint32_t look_up(const struct python_code *code, uint32_t instruction)
{
    const uint8_t *end = code->content + code->line_table_size;
    uint32_t line = code->log.line;
    uint32_t covered = 0;
    for (const uint8_t *at = code->content; at < end; at++) {
        if (!(*at & STARTS_ENTRY)) {
            continue;
        }
        uint32_t form = *at >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
            line += signed_number(at + 1, end);
        } else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE) {
            line += form - FORM_SAME_LINE;
        }
        covered += (*at & 7U) + 1;
        if (instruction < covered) {
            return form == FORM_NO_LINE ? 0 : line;
        }
    }
    return 0;
}

/* A caller is mostly at one of a few calls. */
uint32_t python_line_of(struct python_code *code, uint32_t instruction)
{
    struct python_place *place = &code->recent_places[instruction % PYTHON_RECENT_PLACES];
    if (!place->line || place->instruction != instruction) {
        *place = (struct python_place){instruction, look_up(code, instruction)};
    }
    return place->line;
}
