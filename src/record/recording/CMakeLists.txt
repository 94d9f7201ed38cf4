prof_add_part(recording demand.c identity.c left_out.c recording.c segments.c state.c thread.c title.c)
