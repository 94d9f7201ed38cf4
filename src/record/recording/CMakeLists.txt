prof_add_part(recording identity.c left_out.c recording.c segments.c state.c thread.c title.c)
