#include "cli/view.h"

#include "command/input.h"
#include "command/output.h"

int view_run(const struct invocation *invocation, unsigned read_flags, const char *output_path,
             bool is_binary, view_writer *write)
{
    prof_reader *reader;
    struct output output;
    int status = input_open(invocation, read_flags, &reader);
    status = status ? status : output_open(&output, output_path, invocation, is_binary);
    return status ? status : output_close(&output, write(invocation, reader, output.file));
}
