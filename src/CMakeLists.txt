# Each folder uses only those before it, which a test checks.
add_subdirectory(base)
add_subdirectory(format)

# The recording side.
add_subdirectory(unwind)
add_subdirectory(sampler)
add_subdirectory(process)
add_subdirectory(runtimes)
add_subdirectory(stacks)
add_subdirectory(writer)
add_subdirectory(recorder)
if(PROF_WITH_PROGRAM)
  add_subdirectory(preload)
endif()

# The reading side.
add_subdirectory(text)
add_subdirectory(reader)
if(PROF_WITH_PROGRAM)
  add_subdirectory(export)
  add_subdirectory(command)
  add_subdirectory(serve)
  add_subdirectory(live)
  add_subdirectory(cli)
endif()
if(PROF_INSTALL)
  add_subdirectory(manual)
endif()
