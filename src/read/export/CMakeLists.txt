# In an order in which each needs only the ones before it.
set(page_scripts
    data.js dom.js numbers.js weights.js stacks.js boxes.js selection.js menus.js colors.js
    surface.js tooltip.js flame.js describe.js table.js timeline.js main.js)
list(JOIN page_scripts , script_list)
list(TRANSFORM page_scripts PREPEND page/)
set(embedded_page ${CMAKE_CURRENT_BINARY_DIR}/embedded_page.c)
add_custom_command(OUTPUT ${embedded_page}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page -DSCRIPTS=${script_list}
          -DOUTPUT=${embedded_page} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake page/page.html page/style.css ${page_scripts}
  COMMENT "Embedding the HTML view"
  VERBATIM)

prof_add_part(export
  callgrind.c
  comparison.c
  comparison_html.c
  firefox.c
  folded.c
  history.c
  html.c
  page.c
  pprof.c
  protobuf.c
  source.c
  speedscope.c
  stack_tree.c
  student.c
  ${embedded_page})

if(PROF_HAS_ZLIB)
  target_sources(prof-part-export PRIVATE compress_zlib.c)
  target_include_directories(prof-part-export SYSTEM PRIVATE ${PROF_ZLIB_INCLUDE_DIRS})
  target_link_libraries(prof-part-export PUBLIC ${PROF_ZLIB_LDFLAGS})
else()
  target_sources(prof-part-export PRIVATE compress_missing.c)
  message(STATUS "Without zlib, this is off: compressing pprof exports")
endif()
