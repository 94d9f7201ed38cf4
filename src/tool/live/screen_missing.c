#include "command/message.h"
#include "live/display.h"

int screen_run(struct model *model, struct choices *choices, const struct display_options *options)
{
    say("this prof was built without ncurses, so it prints plain snapshots");
    return plain_run(model, choices, options);
}
