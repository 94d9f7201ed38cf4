#include "writer/viewer_output.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

/* Holds the first stacks of a few thousand threads. It takes up memory only as far as it fills. */
enum { QUEUE_SIZE = 256 * 1024 };

static bool has_read_everything(const struct viewer_output *viewer)
{
    int unread = 0;
    return own_fd_is_usable(&viewer->destination.fd) &&
           syscall(SYS_ioctl, viewer->destination.fd.number, SIOCOUTQ, &unread) == 0 && unread == 0;
}

bool viewer_output_pump(struct viewer_output *viewer)
{
    if (has_read_everything(viewer)) {
        viewer->caught_up_ns = clock_now();
    }
    int result = output_write_queue(&viewer->output, destination_write, &viewer->destination);
    return result == 0 || result == -EAGAIN;
}

/* The pumping thread comes round by itself: with a table of its own, no descriptor could wake it.
 */
static void push_output(struct output *output)
{
    (void)output;
}

static int close_output(struct output *output, uint64_t deadline_ns)
{
    (void)deadline_ns;
    struct viewer_output *viewer = (struct viewer_output *)output;
    viewer_output_pump(viewer);
    destination_close(&viewer->destination);
    output_destroy(output);
    return 0;
}

struct viewer_output *viewer_output_open(struct own_fd connection)
{
    static const struct output_kind kind = {.push = push_output, .close = close_output};
    struct viewer_output *viewer = output_create(&kind, sizeof *viewer, QUEUE_SIZE);
    if (!viewer) {
        own_fd_close(&connection);
        return NULL;
    }
    viewer->output.is_never_awaited = true;
    viewer->destination = (struct destination){.kind = DESTINATION_SOCKET,
                                               .fd = connection,
                                               .is_exclusive = true,
                                               .reopened = OWN_FD_NONE};
    viewer->caught_up_ns = clock_now();
    return viewer;
}
