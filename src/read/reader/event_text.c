/* Words for the codes in events. */
#include "reader/intern.h"

#include <prof/reader.h>

static const struct {
    enum prof_event_type type;
    uint32_t code;
    const char *text;
} code_texts[] = {
    {PROF_EVENT_WAIT, PROF_WAIT_BLOCKED, "blocked"},
    {PROF_EVENT_WAIT, PROF_WAIT_FOR_CPU, "waiting for a CPU"},
    {PROF_EVENT_WAIT, PROF_WAIT_ON_MUTEX, "blocked on a mutex"},
    {PROF_EVENT_LOSS, PROF_LOSS_RING_FULL, "the thread's ring was full"},
    {PROF_EVENT_LOSS, PROF_LOSS_OUTPUT_FULL, "the output was full or failing"},
    {PROF_EVENT_LOSS, PROF_LOSS_NO_MEMORY, "libprof had no memory"},
    {PROF_EVENT_LOSS, PROF_LOSS_DAMAGED, "part of the log is damaged"},
    {PROF_EVENT_LOSS, PROF_LOSS_NOT_COVERED, "before a thread was found, or between ticks"},
    {PROF_EVENT_LOSS, PROF_LOSS_SIGNAL_BLOCKED, "the sampling signal was blocked"},
    {PROF_EVENT_LOSS, PROF_LOSS_NO_TIMER, "a thread could not be given a timer"},
    {PROF_EVENT_LOSS, PROF_LOSS_HANDLER_REPLACED, "the program replaced the signal handler"},
    {PROF_EVENT_LOSS, PROF_LOSS_START_UP, "a program was still being loaded"},
    {PROF_EVENT_LOSS, PROF_LOSS_KERNEL_TIME, "in the kernel, with no stack"},
    {PROF_EVENT_LOSS, PROF_LOSS_IN_KERNEL, "in a kernel that cannot sample itself safely"},
    {PROF_EVENT_LOSS, PROF_LOSS_THROTTLED, "sampling slowed down, as it cost too much"},
    {PROF_EVENT_ALLOCATION, PROF_LOSS_RING_FULL, "samples came faster than they could be taken in"},
    {PROF_EVENT_ALLOCATION, PROF_LOSS_OUTPUT_FULL, "the output was full or failing"},
    {PROF_EVENT_ALLOCATION, PROF_LOSS_NO_MEMORY, "the table of live blocks was full"},
    {PROF_EVENT_ALLOCATION, PROF_LOSS_DAMAGED, "part of the log is damaged"},
    {PROF_EVENT_NOTE, PROF_NOTE_SLOWER_RATE, "sampling was slower than asked"},
    {PROF_EVENT_NOTE, PROF_NOTE_MISSING_ABILITY, "an ability was missing"},
    {PROF_EVENT_NOTE, PROF_NOTE_GAP, "nothing was recorded"},
    {PROF_EVENT_NOTE, PROF_NOTE_DISCARDED, "recorded data was discarded"},
    {PROF_EVENT_NOTE, PROF_NOTE_LEFT_OUT, "a program could not be sampled"},
    {PROF_EVENT_END, PROF_END_NONE, "unfinished"},
    {PROF_EVENT_END, PROF_END_STOPPED, "stopped"},
    {PROF_EVENT_END, PROF_END_EXIT, "exit"},
    {PROF_EVENT_END, PROF_END_EXEC, "exec"},
    {PROF_EVENT_END, PROF_END_DURATION_LIMIT, "duration limit"},
    {PROF_EVENT_END, PROF_END_SIZE_LIMIT, "size limit"},
    {PROF_EVENT_END, PROF_END_SEGMENT, "end of segment"},
};

const char *prof_event_code_text(enum prof_event_type type, uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(code_texts); i++) {
        if (code_texts[i].type == type && code_texts[i].code == code) {
            return code_texts[i].text;
        }
    }
    return "unknown to this version";
}
