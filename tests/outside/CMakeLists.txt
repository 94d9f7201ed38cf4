set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(outside-target target.c)
set_target_properties(outside-target PROPERTIES OUTPUT_NAME target)
target_link_libraries(outside-target PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set(subjects outside-target)
foreach(fruit apple berry)
  add_library(outside-${fruit} MODULE plugin.c)
  set_target_properties(outside-${fruit} PROPERTIES PREFIX "" OUTPUT_NAME ${fruit})
  target_compile_definitions(outside-${fruit} PRIVATE HOT=hot_${fruit})
  target_link_options(outside-${fruit} PRIVATE LINKER:--build-id=none) # so they start alike
  list(APPEND subjects outside-${fruit})
endforeach()

# Under a sanitizer it is prof that is checked. Its subjects keep their plain functions and frames.
foreach(subject ${subjects})
  target_compile_options(${subject} PRIVATE -O1 -fno-optimize-sibling-calls -fno-sanitize=all)
  target_link_options(${subject} PRIVATE -fno-sanitize=all)
endforeach()

add_library(test-outside STATIC stage.c)
target_link_libraries(test-outside PUBLIC test-live)
target_compile_definitions(test-outside PUBLIC PROF_HAS_MICROHTTPD=$<BOOL:${PROF_HAS_MICROHTTPD}>)
add_dependencies(test-outside ${subjects} without_perf)

prof_add_test(attach_test.c LINK test-outside LABELS extra)
prof_add_test(names_test.c LINK test-outside)
prof_add_test(stand_in_test.c LINK test-outside)
prof_add_test(command_test.c LINK test-outside LABELS tools)
