set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(heap-forms programs/forms.cpp)
add_executable(heap-plugin_host programs/plugin_host.c)
add_executable(heap-own_allocator programs/own_allocator.c)
add_library(heap-plugin MODULE programs/plugin.cpp)
set(programs heap-forms heap-plugin_host heap-own_allocator heap-plugin)
foreach(program ${programs})
  set_target_properties(${program} PROPERTIES CXX_STANDARD 17)
  target_compile_options(${program} PRIVATE -O1 -g -fno-builtin -fno-optimize-sibling-calls
                                            $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
  target_link_libraries(${program} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Sanitizers have allocators of their own, which come before prof-heap.
prof_add_test(allocators_test.c LABELS unsanitized)
add_dependencies(allocators_test ${programs} prof-program)
prof_add_test(linked_test.c LINK prof::heap LABELS unsanitized)
add_dependencies(linked_test prof-program)

prof_add_test(blocks_test.c LINK test-logs prof::prof LABELS concurrent)
target_compile_options(blocks_test PRIVATE -fno-optimize-sibling-calls)

prof_add_test(metrics_test.c LINK test-logs)
add_dependencies(metrics_test prof-program)
