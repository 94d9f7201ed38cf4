set(sources aggregate.c cells.c choices.c describe.c feed.c lines.c loop.c model.c pass_window.c plain.c rows.c
            tracker.c)

option(PROF_WITH_NCURSES "The screen of prof top" ON)
if(PROF_WITH_NCURSES)
  pkg_check_modules(NCURSES QUIET ncursesw)
endif()

if(PROF_WITH_NCURSES AND NCURSES_FOUND)
  set(PROF_HAS_NCURSES ON CACHE INTERNAL "")
  prof_add_part(live ${sources} draw.c keys.c screen.c)
  # Not pkg-config's flags: they set feature macros that clash with _GNU_SOURCE.
  target_compile_definitions(prof-part-live PRIVATE NCURSES_WIDECHAR=1)
  target_include_directories(prof-part-live SYSTEM PRIVATE ${NCURSES_INCLUDE_DIRS})
  target_link_libraries(prof-part-live PUBLIC ${NCURSES_LINK_LIBRARIES})
else()
  set(PROF_HAS_NCURSES OFF CACHE INTERNAL "")
  prof_add_part(live ${sources} screen_missing.c)
  message(STATUS "Without ncurses, this is off: the screen of prof top, which prints snapshots instead")
endif()
