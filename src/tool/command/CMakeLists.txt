prof_add_part(command command.c input.c message.c names.c output.c suggest.c target.c)
