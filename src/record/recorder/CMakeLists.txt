prof_add_part(recorder
  books.c
  collector.c
  control.c
  copies.c
  directory.c
  discovery.c
  drain.c
  entry.c
  identity.c
  left_out.c
  lifecycle.c
  limits.c
  listener.c
  look.c
  options.c
  place.c
  plan.c
  progress.c
  recording.c
  rotate_signal.c
  runtimes.c
  segments.c
  stages.c
  state.c
  thread.c
  viewers.c
  wall.c
  watch.c)

set(parts recorder outputs segments segment-file encoder stacks runtimes process
          sampler sampler-safe unwind unwind-safe format runtime
          base base-safe units signal-names)

# Neither lazy binding nor the default model of thread-local storage is safe in a signal handler.
foreach(part ${parts})
  target_compile_options(prof-part-${part} PRIVATE -ftls-model=initial-exec -fno-plt)
endforeach()

prof_add_library(prof ALIAS prof PARTS ${parts} LINK pthread ${CMAKE_DL_LIBS}
                 VERSION_SCRIPT ${CMAKE_CURRENT_SOURCE_DIR}/prof.map)
target_link_options(prof PRIVATE LINKER:-z,nodelete)
set(PROF_RECORDING_PARTS ${parts} PARENT_SCOPE)
