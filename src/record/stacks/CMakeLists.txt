prof_add_part(stacks
  bare_step_${PROF_CPU}.c
  blocked_leaf_${PROF_CPU}.c
  blocked_thread.c
  blocked_walk.c
  call_helpers.c
  code_reading.c
  finish_walk.c
  generated_step.c
  go_step.c
  java_step.c
  naming.c
  unbegun_frames.c
  v8_frames.c)
if(PROF_CPU STREQUAL x86_64)
  target_sources(prof-part-stacks PRIVATE follow_x86_64.c instruction_x86_64.c)
endif()
