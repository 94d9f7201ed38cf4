prof_add_part(cli
  command.c
  export.c
  input.c
  main.c
  message.c
  output.c
  suggest.c)
