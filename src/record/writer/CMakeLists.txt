prof_add_part(encoder chunk.c definitions.c encoder.c span_records.c)
prof_add_part(outputs descriptor_output.c destination.c listening_socket.c output.c shared_stream.c
              shared_writer.c viewer_output.c)
prof_add_part(segments directory_output.c open_segment.c segment_files.c segment_room.c
              segment_store.c segment_survey.c
              segment_tally.c user_directory.c)
