# Puts the page's style and scripts into its HTML, and that into a header.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${page}/report.html ${page}/report.css ${page}/elements.js ${page}/charts.js ${page}/table.js ${page}/report.js)
file(READ ${page}/report.html html)
file(READ ${page}/report.css css)
string(REPLACE "<link rel=\"stylesheet\" href=\"report.css\">" "<style>\n${css}</style>" html "${html}")
foreach(name elements charts table report)
  file(READ ${page}/${name}.js script)
  string(REPLACE "<script src=\"${name}.js\"></script>" "<script>\n${script}</script>" html "${html}")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page/page_files.h @ONLY CONTENT
  "#pragma once\n#include <string_view>\ninline constexpr std::string_view kPageTemplate = R\"page(@html@)page\";\n")
target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page)
