# In an order in which each needs only the ones before it.
set(page_scripts
    model/numbers.js model/packed.js model/periods.js model/data.js model/weights.js model/stacks.js
    model/splits.js model/reshape.js model/selection.js model/boxes.js model/search.js model/lines.js
    model/spans.js model/tracks.js model/passes.js model/runs.js model/state.js model/analysis.js
    ui/dom.js ui/outside.js ui/address.js ui/colors.js ui/tooltip.js ui/surface.js ui/axis.js
    ui/paint.js
    views/describe.js views/actions.js views/view.js views/cells.js views/flame.js views/chart.js
    views/outline.js views/tree.js views/source.js views/details.js views/table.js
    views/memory.js views/timeline_paint.js views/timeline.js views/menus.js views/controls.js views/finder.js
    views/status.js
    main.js)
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
  advice.c
  callgrind.c
  comparison.c
  comparison_html.c
  firefox.c
  folded.c
  history.c
  html.c
  packed_text.c
  page.c
  page_memory.c
  page_periods.c
  page_rows.c
  page_sources.c
  pprof.c
  protobuf.c
  region_table.c
  short_names.c
  source.c
  source_file.c
  speedscope.c
  stack_tree.c
  student.c
  trace.c
  ${embedded_page})
target_compile_definitions(prof-part-export PRIVATE PROF_HAS_LIBDW=$<BOOL:${PROF_HAS_LIBDW}>)

if(PROF_HAS_ZLIB)
  target_sources(prof-part-export PRIVATE compress_zlib.c)
  target_include_directories(prof-part-export SYSTEM PRIVATE ${PROF_ZLIB_INCLUDE_DIRS})
  target_link_libraries(prof-part-export PUBLIC ${PROF_ZLIB_LDFLAGS})
else()
  target_sources(prof-part-export PRIVATE compress_missing.c)
  message(STATUS "Without zlib, this is off: compressing pprof exports")
endif()
