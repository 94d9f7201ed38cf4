add_library(test-segments STATIC segments.c)
target_link_libraries(test-segments PUBLIC test-recording prof::prof)

prof_add_test(segment_name_test.c LINK prof-part-segment-file)
prof_add_test(switch_test.c LINK test-segments LABELS concurrent)
prof_add_test(bounds_test.c LINK test-segments)
prof_add_test(limits_test.c LINK test-segments)
prof_add_test(timeout_test.c LINK test-segments)
prof_add_test(mishap_test.c LINK test-segments)
prof_add_test(record_directory_test.c LINK test-segments LABELS unsanitized)
add_dependencies(timeout_test prof-program)
add_dependencies(record_directory_test prof-program example-continuous)
target_compile_definitions(record_directory_test PRIVATE
  EXAMPLE_PROGRAM="$<TARGET_FILE:example-continuous>")
