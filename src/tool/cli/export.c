/* prof export: writes a profile as a web page, or in another tool's format. */
#include "cli/page_file.h"
#include "cli/view.h"
#include "command/message.h"
#include "command/output.h"
#include "command/suggest.h"
#include "export/formats.h"

#include <string.h>

#define FORMAT_NAMES "html, folded, pprof, speedscope, firefox, trace or callgrind"

static const struct export_format *const formats[] = {
    &html_format,    &folded_format, &pprof_format,     &speedscope_format,
    &firefox_format, &trace_format,  &callgrind_format, NULL,
};

static const char *format_name;
static const char *output_path;
static const struct export_format *format;

static bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text);
    return size >= strlen(suffix) && strcmp(text + size - strlen(suffix), suffix) == 0;
}

/* Returns NULL, having said why, if the command line names no format. */
static const struct export_format *choose_format(const struct command *command)
{
    struct suggestion suggestion = {.typed = format_name};
    for (size_t i = 0; formats[i]; i++) {
        if (format_name ? strcmp(format_name, formats[i]->name) == 0
                        : output_path && ends_with(output_path, formats[i]->suffix)) {
            return formats[i];
        }
        if (format_name) {
            suggestion_consider(&suggestion, formats[i]->name);
        }
    }
    if (suggestion.best) {
        usage_error(command, "there is no format '%s'; did you mean '%s'?", format_name,
                    suggestion.best);
    } else if (format_name) {
        usage_error(command, "there is no format '%s'; choose " FORMAT_NAMES, format_name);
    } else {
        usage_error(command, "choose a --format: " FORMAT_NAMES);
    }
    return NULL;
}

static int write_export(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    struct export_source source = {reader, .metric = invocation->metric};
    if (format->write(out, &source) < 0) {
        return fail_reading();
    }
    /* The other causes show in any viewer, but most formats give a frame only one name. */
    for (const struct advice *each = source.advice; each && each->weight; each++) {
        if (each->cause == ADVICE_SHARED_CODE) {
            warn_user("%s", each->text);
        }
    }
    return STATUS_DONE;
}

static int run_export(const struct invocation *invocation)
{
    format = choose_format(invocation->command);
    if (!format) {
        return STATUS_USAGE;
    }
    if (format == &trace_format && metric_is_of_heap(invocation->metric)) {
        return usage_error(invocation->command,
                           "a trace shows time; choose another --format for the heap");
    }
    if (format == &html_format) {
        return page_file_write(invocation, output_path);
    }
    return view_run(invocation, format->read_flags, output_path, format->is_binary, write_export);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a flame graph, or a profile for another tool",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .details =
        "Give --format, or an output FILE whose name ends like one of these:\n"
        "  html         .html              a flame graph and timeline, in one file\n"
        "  folded       .folded            a line for each stack, with its time, bytes or count\n"
        "  pprof        .pb.gz             for go tool pprof, Parca and Pyroscope\n"
        "  speedscope   .speedscope.json   for speedscope\n"
        "  firefox      .firefox.json      for the Firefox Profiler\n"
        "  trace        .trace.json        for Perfetto and chrome://tracing\n"
        "  callgrind    .callgrind         for KCachegrind and callgrind_annotate",
    .example = "prof export -o profile.html prof.log\n"
               "prof export --format folded --region request prof.log",
    .options =
        (const struct command_option[]){
            {"format", 'f', "FORMAT", FORMAT_NAMES, &format_name, NULL},
            OUTPUT_OPTION(output_path),
            PAGE_FILE_OPTIONS,
            {0},
        },
    .reads_logs = true,
    .run = run_export,
};
