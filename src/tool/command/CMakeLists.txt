prof_add_part(command command.c input.c message.c names.c output.c outside_feed.c suggest.c target.c)
