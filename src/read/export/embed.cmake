# Joins the files of the HTML view into one page, and writes that as C.
# cmake -DPAGE=directory -DSCRIPTS=a.js,b.js -DOUTPUT=file.c -P embed.cmake
cmake_minimum_required(VERSION 3.18)

# The modules become one, so they need no imports; their names must not clash.
string(REPLACE "," ";" scripts "${SCRIPTS}")
set(SCRIPT "\n")
foreach(name IN LISTS scripts)
  file(READ ${PAGE}/${name} module)
  string(REGEX REPLACE "\nimport [^;]*;" "" module "${module}")
  string(APPEND SCRIPT "${module}\n")
endforeach()
file(READ ${PAGE}/style.css STYLE)

file(READ ${PAGE}/page.html page)
string(REPLACE "@STYLE@" "\n${STYLE}" page "${page}")
string(REPLACE "@SCRIPT@" "${SCRIPT}" page "${page}")
string(REGEX MATCH "^(.*)@DATA@(.*)@PIECES@(.*)$" page "${page}")
set(page_start "${CMAKE_MATCH_1}")
set(page_middle "${CMAKE_MATCH_2}")
set(page_end "${CMAKE_MATCH_3}")

set(code "#include \"export/page.h\"\n")
foreach(part page_start page_middle page_end)
  string(HEX "${${part}}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
  string(APPEND code "const unsigned char ${part}[] = {\n${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
