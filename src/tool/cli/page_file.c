#include "cli/page_file.h"

#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "export/formats.h"

const char *page_source_directory;
bool page_has_no_source;

static int write_page(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    struct export_source source = {
        .reader = reader,
        .metric = invocation->metric,
        .filters = invocation->filter_text,
        .with_source = !page_has_no_source,
        .source_directory = page_source_directory,
    };
    return html_format.write(out, &source) < 0 ? fail_reading() : STATUS_DONE;
}

int page_file_write(const struct invocation *invocation, const char *path)
{
    unsigned flags = html_format.read_flags | (page_has_no_source ? 0U : PROF_READ_LINES);
    int status = input_check_source_directory(page_source_directory);
    return status ? status : view_run(invocation, flags, path, false, write_page);
}
