# libprof as others get it: built, installed, packaged and documented.
add_library(test-installed STATIC installed.c)
target_link_libraries(test-installed PUBLIC test-recording)
target_compile_definitions(test-installed PUBLIC
  CMAKE_PROGRAM="${CMAKE_COMMAND}" CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}")

foreach(name build deb doctor manual packaging)
  prof_add_test(${name}_test.c LINK test-installed LABELS tools)
endforeach()

# The tests build these themselves. Here they are only checked.
add_library(user-programs OBJECT users/main_job.c users/plugin.c users/plugin_host.c)
target_link_libraries(user-programs PRIVATE prof::prof)

prof_add_script_test(adoption/snippets python3 snippets.py
                     ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
