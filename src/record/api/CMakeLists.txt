prof_add_part(api control.c copies.c directory.c entry.c handles.c heap_calls.c
                  host_call.c jit.c lifecycle.c
                  options.c progress.c)

set(parts api collector waits recording
          outputs segments segment-file encoder stacks runtimes process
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
