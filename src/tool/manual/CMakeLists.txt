# The man pages are made from the headers and from the program's help, so that they cannot differ.
if(PROF_WITH_PROGRAM)
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions
          RENAME prof)
endif()

find_program(PROF_AWK awk)
if(NOT PROF_AWK)
  message(STATUS "Without awk, this is off: the man pages")
  return()
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(man ${PROJECT_BINARY_DIR}/man)
file(MAKE_DIRECTORY ${man}/man1 ${man}/man3)
string(TIMESTAMP date %Y-%m-%d UTC) # follows SOURCE_DATE_EPOCH
set(awk ${PROF_AWK} -v version=${PROJECT_VERSION} -v date=${date} -f ${here}/roff.awk)
set(pages "")

function(prof_add_api_page name header library summary)
  set(source ${PROJECT_SOURCE_DIR}/include/prof/${header})
  add_custom_command(OUTPUT ${man}/man3/${name}.3
    COMMAND ${awk} -f ${here}/api_page.awk name=${name} header=${header} library=${library}
            "summary=${summary}" ${source} > ${name}.3
    WORKING_DIRECTORY ${man}/man3
    DEPENDS ${here}/roff.awk ${here}/api_page.awk ${source}
    VERBATIM)
  set(pages ${pages} ${man}/man3/${name}.3 PARENT_SCOPE)
endfunction()

prof_add_api_page(libprof prof.h prof "record where a program spends its time")
prof_add_api_page(libprof-reader reader.h prof-reader "read the logs that libprof writes")

if(PROF_WITH_PROGRAM AND CMAKE_CROSSCOMPILING)
  message(STATUS "In a cross build, this is off: the man page of the prof program")
elseif(PROF_WITH_PROGRAM)
  add_custom_command(OUTPUT ${man}/man1/prof.1
    COMMAND ${CMAKE_COMMAND} -E env PROF=$<TARGET_FILE:prof-program>
            ${awk} -f ${here}/program_page.awk ${here}/program_page_end.man > prof.1
    WORKING_DIRECTORY ${man}/man1
    DEPENDS prof-program roff.awk program_page.awk program_page_end.man
    VERBATIM)
  list(APPEND pages ${man}/man1/prof.1)
endif()

add_custom_target(prof-manual ALL DEPENDS ${pages})
install(DIRECTORY ${man}/ TYPE MAN)
