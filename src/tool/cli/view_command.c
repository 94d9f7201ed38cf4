/* prof view: writes the page, and opens it in the user's browser. */
#include "cli/browser.h"
#include "cli/page_file.h"
#include "command/message.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *output_path;

/* Only its owner can read it. It has to stay, as the browser reads it again at each reload. */
static int write_temporary_page(const struct invocation *invocation, char path[PATH_MAX])
{
    const char *directory = getenv("TMPDIR");
    directory = directory && *directory ? directory : "/tmp";
    snprintf(path, PATH_MAX, "%s/prof-XXXXXX.html", directory);
    int fd = mkstemps(path, (int)strlen(".html"));
    if (fd < 0) {
        return fail_with("cannot write a page in %s: %s; -o can name another place", directory,
                         strerror(errno));
    }
    close(fd);
    int status = page_file_write(invocation, path);
    if (status != STATUS_DONE) {
        unlink(path);
    }
    return status;
}

static int run_view(const struct invocation *invocation)
{
    if (output_path && strcmp(output_path, "-") == 0) {
        return usage_error(invocation->command, "a browser needs a file; for standard output, use "
                                                "prof export --format html");
    }
    char temporary[PATH_MAX];
    int status = output_path ? page_file_write(invocation, output_path)
                             : write_temporary_page(invocation, temporary);
    if (status != STATUS_DONE) {
        return status;
    }
    char absolute[PATH_MAX];
    if (!realpath(output_path ? output_path : temporary, absolute)) {
        return fail_with("cannot find the page that was written: %s", strerror(errno));
    }
    const char *address = browser_address_of(absolute);
    puts(address);
    fflush(stdout);
    browser_open(address);
    return STATUS_DONE;
}

const struct command view_command = {
    .name = "view",
    .summary = "open a profile in the browser",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .details = "Writes one HTML file, prints its address, and opens it with $BROWSER or on the\n"
               "desktop. It holds the source lines that have time, and those around them.",
    .example = "prof view prof.log\n"
               "prof view --region request -o request.html prof.log",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "write the page here, not into $TMPDIR", &output_path, NULL},
            PAGE_FILE_OPTIONS,
            {0},
        },
    .reads_logs = true,
    .run = run_view,
};
