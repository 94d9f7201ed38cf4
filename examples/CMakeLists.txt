# Built with the tests, or alone with -DPROF_EXAMPLES=ON.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_STANDARD 11)

function(prof_add_example name)
  add_executable(example-${name} ${name}.c)
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example-${name} PRIVATE ${ARGN})
endfunction()

prof_add_example(regions prof::prof)
prof_add_example(continuous prof::prof)
prof_add_example(labels prof::prof Threads::Threads)
prof_add_example(stall prof::prof Threads::Threads)
prof_add_example(leak prof::prof)
prof_add_example(slow_server prof::prof Threads::Threads)
prof_add_example(hottest prof::reader)

pkg_check_modules(SQLITE IMPORTED_TARGET sqlite3)
if(SQLITE_FOUND)
  prof_add_example(profile_sqlite prof::prof PkgConfig::SQLITE)
endif()

pkg_check_modules(LUA IMPORTED_TARGET lua5.4)
if(LUA_FOUND)
  prof_add_example(lua_host prof::prof PkgConfig::LUA)
  target_sources(example-lua_host PRIVATE lua_shadow.c)
endif()
