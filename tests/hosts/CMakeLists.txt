# Ordinary programs that break profilers. Each is built plain, and as NAME-linked with the library.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Every caller keeps its frame, and none has a frame pointer to help.
add_compile_options(-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls)

add_custom_target(hosts)
add_library(host-linking OBJECT linked.c)
target_link_libraries(host-linking PUBLIC prof::prof)
target_link_options(host-linking INTERFACE LINKER:--wrap=main LINKER:--wrap=sigwait)

function(prof_add_host name source)
  add_library(host-${name}-code OBJECT ${source})
  foreach(program ${name} ${name}-linked)
    add_executable(host-${program})
    set_target_properties(host-${program} PROPERTIES OUTPUT_NAME ${program})
    target_link_libraries(host-${program} PRIVATE host-${name}-code ${ARGN} Threads::Threads rt
                                                  ${CMAKE_DL_LIBS})
    add_dependencies(hosts host-${program})
  endforeach()
  target_link_libraries(host-${name}-linked PRIVATE host-linking)
endfunction()

foreach(name
    abrupt_exit bad_unwind_data blocked_signals close_all_fds coroutines daemonize deep_recursion
    dlopen_storm exec_self fork_exec jit_code keeps_errno known_split loader_locks longjmp_alloca
    main_exits_first malloc_storm many_threads no_eintr own_sigprof own_sigurg small_altstack
    small_stack syscall_heavy thread_churn vdso_calls exit_in_handler fork_own_allocator
    masked_event_loop small_stack_calls wakeups_by_urg reset_signals full_stack freed_altstack
    jump_from_handler bare_altstack setgid_past_handler slow_exit unused_altstack
    signal_ways ignored_signal at_limits fork_chains)
  prof_add_host(${name} ${name}.c)
endforeach()
foreach(name bad_unwind_data jit_code)
  target_sources(host-${name}-code PRIVATE ${name}_${PROF_CPU}.c)
endforeach()
prof_add_host(cxx_throw cxx_throw.cpp)
foreach(name lowest_fd own_malloc) # these make the calls themselves
  prof_add_host(${name} ${name}.c prof::prof)
  target_link_libraries(host-${name}-code PRIVATE prof::prof)
endforeach()

find_library(JEMALLOC NAMES jemalloc libjemalloc.so.2)
if(JEMALLOC AND NOT PROF_SANITIZE)
  prof_add_host(jemalloc_storm malloc_storm.c ${JEMALLOC})
endif()

foreach(plugin plugin_a plugin_b)
  add_library(${plugin} MODULE ${plugin}.c)
  set_target_properties(${plugin} PROPERTIES PREFIX "")
  add_dependencies(hosts ${plugin})
endforeach()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
prof_add_test(hosts_test.c LINK test-recording LABELS extra)
add_dependencies(hosts_test hosts prof-program)
