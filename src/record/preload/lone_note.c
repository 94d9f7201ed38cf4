#include "preload/lone_note.h"

#include "base/clock.h"
#include "base/hash.h"
#include "preload/quiet_write.h"
#include "unwind/cpu.h"
#include "writer/destination.h"
#include "writer/open_segment.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct delivery {
    const struct settings *settings;
    bool is_done;
};

static bool write_to_log(const struct settings *settings, const uint8_t *chunk, size_t size)
{
    struct own_fd inherited = own_fd_identify(settings->output_fd);
    struct own_fd opened =
        settings_name_log(settings, &inherited) ? OWN_FD_NONE : settings_open_log(settings);
    const struct own_fd *log = opened.number >= 0 ? &opened : &inherited;
    bool is_log = settings_name_log(settings, log) || (log == &opened && !settings->has_output_id);
    struct prof_options options;
    struct destination destination;
    bool is_done = is_log && !settings_get_options(settings, log, &options);
    if (is_log && !is_done && destination_borrow(&destination, log->number) == 0) {
        is_done = destination_write(&destination, chunk, size) == (long)size;
        destination_close(&destination);
    }
    own_fd_close(&opened);
    return is_done;
}

static bool write_to_directory(const struct settings *settings, const uint8_t *chunk, size_t size)
{
    struct prof_options options;
    if (!settings_get_options(settings, NULL, &options)) {
        return true;
    }
    const struct prof_directory_options *given = &settings->continuous.directory;
    struct store_bounds bounds = {given->max_bytes ? given->max_bytes : PROF_DEFAULT_MAX_BYTES,
                                  given->max_files, ns_of_ms(given->max_age_ms)};
    struct segment_store store = {0};
    if (store_init(&store, settings->directory, &bounds) != 0 || store_prepare(&store) != 0) {
        return false;
    }
    struct open_segment segment;
    open_segment_begin(&segment, &store, clock_now());
    bool is_done = open_segment_write(&segment, chunk, size) == (long)size &&
                   open_segment_finish(&segment, clock_now()) == 0;
    open_segment_discard(&segment);
    store_close(&store);
    return is_done;
}

static bool take_chunk(void *context, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)is_last;
    struct delivery *delivery = context;
    const struct settings *settings = delivery->settings;
    struct quiet_write before = quiet_write_begin();
    delivery->is_done = settings->directory[0] ? write_to_directory(settings, chunk, size)
                                               : write_to_log(settings, chunk, size);
    quiet_write_end(before, !delivery->is_done);
    return true;
}

bool lone_recording_write(const struct settings *settings, struct encoder *encoder,
                          const struct lone_recording *recording)
{
    struct delivery delivery = {.settings = settings};
    encoder_init(encoder, recording->header, (struct chunk_sink){take_chunk, &delivery});
    for (size_t i = 0; i < recording->event_count; i++) {
        encoder_add(encoder, &recording->events[i]);
    }
    encoder_end(encoder, recording->end_ns, recording->end_reason);
    encoder_release(encoder);
    return delivery.is_done;
}

bool lone_note_write(const struct settings *settings, const char *program, const char *text)
{
    if (!settings->output[0] && !settings->directory[0]) {
        return true;
    }
    struct log_header header = {
        .start_monotonic_ns = clock_now(),
        .start_unix_ns = clock_read(CLOCK_REALTIME),
        .pid = (uint32_t)getpid(),
        .parent_pid = (uint32_t)getppid(),
        .hz = settings->options.hz,
        .flags = settings->options.flags & PROF_WALL ? HEADER_WALL : 0,
        .machine = CPU_ELF_MACHINE,
    };
    header.process_key = hash_bytes(0, &header, sizeof header);
    header.recording_id = hash_number(header.process_key);
    snprintf(header.name, sizeof header.name, "%.*s", PROF_MAX_NAME, settings->name);
    snprintf(header.command, sizeof header.command, "%s", basename(program));

    struct log_event note = {
        .type = RECORD_NOTE,
        .time_ns = header.start_monotonic_ns,
        .note = {NOTE_LEFT_OUT, 1, text},
    };
    struct encoder encoder;
    return lone_recording_write(
        settings, &encoder,
        &(struct lone_recording){&header, &note, 1, header.start_monotonic_ns, END_STOPPED});
}
