# Only ./run runs this. On the machine that builds, other tests cover all that it does.
add_executable(ways_test ways_test.c)
set_target_properties(ways_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(ways_test PRIVATE -fno-optimize-sibling-calls)
target_link_libraries(ways_test PRIVATE test-recording prof::prof)
add_dependencies(ways_test prof-program)
