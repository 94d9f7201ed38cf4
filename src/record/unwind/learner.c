#include "unwind/learner.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/own_fd.h"
#include "base/wakeup.h"
#include "unwind/libunwind.h"
#include "unwind/markers.h"
#include "unwind/signing_marks.h"
#include "unwind/table_search.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    /* Unwind data can loop. No real function, and no real row, needs this many reads. */
    MAX_READS = 1 << 21,
    MAX_ROW_READS = 1 << 10,
    /* What libunwind asks for as the pc. On aarch64, UNW_REG_IP is the link register instead. */
    PC_REGISTER = CPU_REGISTER_COUNT,
};

/* One question to libunwind. Its accessors get this as their argument. */
struct lesson {
    const struct unwind_data *data;
    uintptr_t address;
    uintptr_t pc; /* what libunwind is told */
    struct markers markers;
    struct unwind_program program;
    unsigned reads;
    unsigned last_row_read; /* the limit while a row is tried, and else 0 */
    uintptr_t word_address; /* of the last read */
    uintptr_t word;
    bool has_expression; /* in the row that was tried last */
    WITH_ROOM(unw_cursor_t) cursor;
    struct rule_batch batch;
};

#define LONGEST_FORK_NS (500 * NS_PER_MS)
#define FORK_CHECK_NS (20 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t fork_stuck_ns = NEVER; /* relaxed: it stands alone */
static struct wakeup trial_end;

static const struct libunwind *library(void);

/* Never returns UNW_ENOINFO, after which libunwind would start guessing. */
static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_unwind_info, void *argument)
{
    (void)space;
    struct lesson *lesson = argument;
    const struct unwind_data *data = lesson->data;
    struct frame_header header;
    if (!data->frame_header ||
        !data->read(data->context, data->frame_header, &header, sizeof header) ||
        header.version != FRAME_HEADER_VERSION || header.table_encoding != ENCODING_TABLE ||
        (header.pointer_encoding & ENCODING_SIZE_MASK) != ENCODING_4_BYTES ||
        header.count_encoding != ENCODING_4_BYTES) {
        return -UNW_EINVAL;
    }
    struct function_table table = {data->range->start, data->range->end, data->frame_header,
                                   data->frame_header + sizeof header, header.count};
    if (!table_search(library(), &table, address, info, needs_unwind_info, lesson)) {
        return -UNW_EINVAL;
    }
    if (CPU_SIGNS_RETURN_ADDRESSES && needs_unwind_info && info->unwind_info) {
        const struct libunwind_entry *entry = info->unwind_info;
        lesson->program = (struct unwind_program){entry->start, entry->end, entry->start};
        lesson->word_address = 0; /* the last word read may have a mark in it */
    }
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space;
    (void)info;
    (void)argument;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space;
    (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int is_write,
                      void *argument)
{
    (void)space;
    struct lesson *lesson = argument;
    if (is_write) {
        return -UNW_EINVAL;
    }
    if (is_near_marker(address)) {
        return marker_load(&lesson->markers, address, word) ? 0 : -UNW_EINVAL;
    }
    lesson->reads++;
    if (lesson->reads >= MAX_READS ||
        (lesson->last_row_read && lesson->reads > lesson->last_row_read)) {
        return -UNW_EINVAL;
    }
    /* libunwind asks for the same word again for each of its bytes. */
    const struct unwind_data *data = lesson->data;
    if (!address || address != lesson->word_address) {
        if (!data->read(data->context, address, word, sizeof *word)) {
            return -UNW_EINVAL;
        }
        hide_signing_marks(&lesson->program, data, address, word);
        lesson->word_address = address;
        lesson->word = *word;
    }
    *word = lesson->word;
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int is_write,
                      void *argument)
{
    (void)space;
    struct lesson *lesson = argument;
    if (is_write || number < 0 || number > PC_REGISTER) {
        return -UNW_EBADREG;
    }
    if (number == PC_REGISTER) {
        *value = lesson->pc;
    } else {
        *value = marker_of_register(&lesson->markers, (unsigned)number);
    }
    return 0;
}

static const struct libunwind *library(void)
{
    static const unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    return libunwind_load(&accessors);
}

/* libunwind reports the frame's base as the stack pointer, even where the data says otherwise, as
 * in longjmp. */
static bool get_caller_sp(struct lesson *lesson, unw_cursor_t *cursor, uintptr_t *sp)
{
    WITH_ROOM(unw_save_loc_t) answer;
    unw_save_loc_t *place = &answer.value;
    if (library()->get_save_loc(cursor, UNW_REG_SP, place) == 0 && place->type == UNW_SLT_REG &&
        place->u.regnum != UNW_REG_SP && place->u.regnum < CPU_REGISTER_COUNT) {
        *sp = marker_of_register(&lesson->markers, (unsigned)place->u.regnum);
        return true;
    }
    return library()->get_reg(cursor, UNW_REG_SP, sp) == 0;
}

/* On aarch64, glibc's data for lazy binding leaves out the pair of words that the PLT has pushed,
 * and so has the return address above the end of the frame. */
static uintptr_t frame_end(const struct markers *markers, uintptr_t sp, uintptr_t return_address)
{
    if (CPU_CALL_PUSH_SIZE > 0) {
        return sp;
    }
    struct source end = marker_explain(markers, sp, 0);
    struct source pc = marker_explain(markers, return_address, sp);
    bool is_above = end.base == CPU_SP && pc.is_load && pc.base == BASE_CALLER_SP &&
                    pc.offset == (int)sizeof sp;
    return is_above ? sp + 2 * sizeof sp : sp;
}

/* Returns RULE_FIRST_ORDINARY if it has filled in `rule`. */
static rule_id try_row(struct lesson *lesson, void *row, uintptr_t skew, struct rule *rule)
{
    static const uint8_t saved_registers[CPU_SAVED_COUNT] = {CPU_SAVED_REGISTERS};
    const struct libunwind *unwinder = library();
    lesson->markers = (struct markers){.skew = skew};
    WITH_ROOM(unw_cursor_t) state;
    unw_cursor_t *cursor = &state.value;
    if (unwinder->init_remote(cursor, unwinder->space, lesson) != 0) {
        return RULE_UNUSABLE;
    }
    int result = unwinder->apply_reg_state(cursor, row);
    if (result == 0) {
        return RULE_ROOT;
    }
    uintptr_t sp;
    uintptr_t value;
    if (result < 0 || !get_caller_sp(lesson, cursor, &sp) ||
        unwinder->get_reg(cursor, UNW_REG_IP, &value) != 0) {
        return RULE_UNUSABLE;
    }
    sp = frame_end(&lesson->markers, sp, value);
    rule->sp = marker_explain(&lesson->markers, sp, 0);
    rule->pc = marker_explain(&lesson->markers, value, sp);
    for (int i = 0; i < CPU_SAVED_COUNT; i++) {
        bool is_defined = unwinder->get_reg(cursor, saved_registers[i], &value) == 0;
        rule->saved[i] = marker_explain(&lesson->markers, is_defined ? value : 0, sp);
    }
    bool is_usable = rule->sp.base != BASE_UNKNOWN && rule->pc.base != BASE_UNKNOWN;
    return is_usable ? RULE_FIRST_ORDINARY : RULE_UNUSABLE;
}

static rule_id work_out_rule(struct lesson *lesson, void *row)
{
    unsigned reads_before = lesson->reads;
    struct rule rule;
    rule_id id = try_row(lesson, row, 0, &rule);
    lesson->has_expression = lesson->reads != reads_before; /* nothing else reads the module */
    if (id != RULE_FIRST_ORDINARY) {
        return id;
    }
    /* An expression may do more than add and load. */
    if (lesson->has_expression) {
        struct rule skewed;
        if (try_row(lesson, row, sizeof(uintptr_t), &skewed) != RULE_FIRST_ORDINARY ||
            memcmp(&rule, &skewed, sizeof rule) != 0) {
            return RULE_UNUSABLE;
        }
    }
    return rule_intern(&rule);
}

static rule_id rule_at(struct lesson *lesson, void *row, uintptr_t pc)
{
    lesson->pc = pc;
    lesson->last_row_read = lesson->reads + MAX_ROW_READS;
    rule_id rule = work_out_rule(lesson, row);
    lesson->last_row_read = 0;
    return rule;
}

static void add_rule(struct lesson *lesson, uintptr_t start, uintptr_t end, rule_id rule)
{
    uintptr_t base = lesson->data->range->start;
    rule_batch_add(&lesson->batch, start - base, end - base, rule);
}

static bool depends_on_address(struct lesson *lesson, void *row, uintptr_t start, uintptr_t end,
                               rule_id first)
{
    for (uintptr_t pc = start + 1; pc < end && pc < start + CPU_LONGEST_STUB; pc++) {
        if (rule_at(lesson, row, pc) != first) {
            return true;
        }
    }
    return false;
}

/* A PLT's one row depends on the exact address, so only the wanted block of it is worked out. */
static void add_rules_by_address(struct lesson *lesson, void *row, uintptr_t start, uintptr_t end)
{
    uintptr_t block = lesson->address & ~(uintptr_t)(RULE_BLOCK_SIZE - 1);
    for (uintptr_t pc = block; pc < block + RULE_BLOCK_SIZE; pc++) {
        if (start <= pc && pc < end) {
            add_rule(lesson, pc, pc + 1, rule_at(lesson, row, pc));
        }
    }
}

static int learn_row(void *argument, void *row, size_t row_size, unw_word_t start, unw_word_t end)
{
    struct lesson *lesson = argument;
    const struct code_range *range = lesson->data->range;
    if (start < range->start || end > range->end) {
        return -UNW_EINVAL;
    }
    if (CPU_HAS_SIGNAL_UNWIND_DATA && library()->is_signal_frame(&lesson->cursor.value) > 0) {
        add_rule(lesson, start, end, RULE_SIGNAL_FRAME);
        return 0;
    }
    /* Most functions have the same few rows. */
    rule_id rule = rule_recall(row, row_size);
    if (rule != RULE_UNLEARNED) {
        add_rule(lesson, start, end, rule);
        return 0;
    }
    rule = rule_at(lesson, row, start);
    if (!lesson->has_expression) {
        rule_remember(row, row_size, rule);
    }
    if (lesson->has_expression && depends_on_address(lesson, row, start, end, rule)) {
        add_rules_by_address(lesson, row, start, end);
    } else {
        add_rule(lesson, start, end, rule);
    }
    return 0;
}

bool learn_function(const struct unwind_data *data, uintptr_t address)
{
    const struct libunwind *unwinder = library();
    struct lesson lesson = {.data = data, .address = address, .pc = address};
    if (!rule_batch_begin(&lesson.batch, &data->range->rules)) {
        return false;
    }
    if (!learner_try_lock()) {
        return false;
    }
    if (table_search_works(unwinder) &&
        unwinder->init_remote(&lesson.cursor.value, unwinder->space, &lesson) == 0) {
        unwinder->reg_states_iterate(&lesson.cursor.value, learn_row, &lesson);
    }
    learner_unlock();
    rule_batch_end(&lesson.batch);
    return rule_table_find(&data->range->rules, address - data->range->start) != RULE_UNLEARNED;
}

void learn_signal_trampoline(struct code_range *range, uintptr_t start)
{
    struct rule_batch batch;
    if (start <= range->start || !rule_batch_begin(&batch, &range->rules)) {
        return;
    }
    /* A return to it is looked up one byte earlier. */
    size_t offset = start - range->start;
    rule_batch_add(&batch, offset - 1, offset + CPU_SIGNAL_RETURN_SIZE, RULE_SIGNAL_FRAME);
    rule_batch_end(&batch);
}

uintptr_t find_function_start(const struct unwind_data *data, uintptr_t address)
{
    const struct libunwind *unwinder = library();
    struct lesson lesson = {.data = data, .address = address, .pc = address};
    WITH_ROOM(unw_proc_info_t) answer = {0};
    unw_proc_info_t *info = &answer.value;
    if (!learner_try_lock()) {
        return 0;
    }
    bool is_found = table_search_works(unwinder) &&
                    find_proc_info(unwinder->space, address, info, 0, &lesson) == 0;
    learner_unlock();
    return is_found && info->start_ip <= address && address < info->end_ip ? info->start_ip : 0;
}

int learner_prepare(void)
{
    return library() ? 0 : -errno;
}

void learner_try_library(void)
{
    if (wakeup_count(&trial_end) == 0) {
        table_search_works(library());
        if (own_table_is_private()) {
            own_table_create(-1); /* closes libunwind's pipe, which only its local walks use */
        }
        wakeup_send(&trial_end);
    }
}

int learner_await_trial(void)
{
    while (wakeup_count(&trial_end) == 0) {
        wakeup_await(&trial_end, 0, NEVER);
    }
    if (table_search_works(library())) {
        return 0;
    }
    return failure(ELIBBAD, "%s does not work as libunwind 1.3 to 1.8 do; install one of those",
                   library()->path);
}

void learner_before_fork(void)
{
    pthread_mutex_lock(&lock);
    atomic_store_explicit(&fork_stuck_ns, clock_now() + LONGEST_FORK_NS, memory_order_relaxed);
}

void learner_after_fork(void)
{
    atomic_store_explicit(&fork_stuck_ns, NEVER, memory_order_relaxed);
    learner_unlock();
}

void learner_reset_after_unseen_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0) {
        libunwind_forget();
    }
    pthread_mutex_init(&lock, NULL);
    atomic_store_explicit(&fork_stuck_ns, NEVER, memory_order_relaxed);
}

bool learner_try_lock(void)
{
    while (clock_now() < atomic_load_explicit(&fork_stuck_ns, memory_order_relaxed)) {
        struct timespec deadline = timespec_of_ns(clock_read(CLOCK_REALTIME) + FORK_CHECK_NS);
        if (pthread_mutex_timedlock(&lock, &deadline) == 0) {
            return true;
        }
    }
    return false;
}

void learner_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
