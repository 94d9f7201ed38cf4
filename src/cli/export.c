/* prof export: writes a profile in another tool's format. */
#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"
#include "export/folded.h"

#include <string.h>

static const char *format_name;
static const char *output_path;

static int run_export(const struct invocation *invocation)
{
    if (!format_name || strcmp(format_name, "folded") != 0) {
        return usage_error(invocation->command, "choose a format: --format folded");
    }
    prof_reader *reader;
    int status = input_open(invocation, 0, &reader);
    if (status != STATUS_DONE) {
        return status;
    }
    prof_profile *profile = NULL;
    struct output output;
    status = output_open(&output, output_path, invocation, false);
    if (status == STATUS_DONE) {
        status = input_load(reader, NULL, &profile);
    }
    if (status == STATUS_DONE && folded_write(output.file, profile) < 0) {
        status = fail_no_memory();
    }
    prof_profile_free(profile);
    prof_reader_close(reader);
    return output_close(&output, status);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a profile in another tool's format",
    .usage = "--format FORMAT [-o FILE] [FILTERS] LOG...",
    .example = "prof export --format folded prof.log",
    .options =
        (const struct command_option[]){
            {"format", 'f', "FORMAT", "folded", &format_name, NULL},
            OUTPUT_OPTION(output_path),
            {0},
        },
    .reads_logs = true,
    .run = run_export,
};
