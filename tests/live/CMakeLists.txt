set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Every caller keeps its frame, so that the tests can name whole stacks.
add_compile_options(-fno-optimize-sibling-calls)

add_library(test-live STATIC processes.c waits.c)
target_link_libraries(test-live PUBLIC test-recording prof::prof)

add_executable(patient patient.c)
target_link_libraries(patient PRIVATE prof::prof Threads::Threads)
add_dependencies(test-live patient prof-program)

foreach(variant "O0;-O0" "O2;-O2;-fomit-frame-pointer" "O2-fp;-O2;-fno-omit-frame-pointer")
  list(POP_FRONT variant name)
  add_executable(blocking-${name} blocking.c)
  target_compile_options(blocking-${name} PRIVATE ${variant})
  target_link_libraries(blocking-${name} PRIVATE prof::prof Threads::Threads)
  list(APPEND blocking_programs blocking-${name})
endforeach()

prof_add_test(wall_test.c LINK test-live)
prof_add_test(wall_stacks_test.c LINK test-live)
add_dependencies(wall_stacks_test ${blocking_programs} host-no_eintr)
prof_add_test(slow_look_test.c SOURCES waits.c
              LINK test-recording prof::prof-internals ${CMAKE_DL_LIBS})
target_link_options(slow_look_test PRIVATE LINKER:--wrap=blocked_walk)
add_dependencies(slow_look_test plugin_a plugin_b)
prof_add_test(listen_test.c LINK test-live)
prof_add_test(viewers_test.c LINK test-live)
prof_add_test(viewer_memory_test.c SOURCES processes.c LINK test-recording prof::prof-internals)
target_link_options(viewer_memory_test PRIVATE LINKER:--wrap=memory_alloc)
prof_add_test(stream_test.c LINK test-live)
prof_add_test(stalls_test.c LINK test-live)
if(PROF_HAS_NCURSES)
  prof_add_test(top_test.c SOURCES terminal.c LINK test-live)
  add_dependencies(top_test example-stall)
endif()
add_dependencies(stalls_test example-stall)
