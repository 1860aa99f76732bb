add_library(slow_files MODULE ${CMAKE_CURRENT_LIST_DIR}/delay.cpp)
target_link_libraries(slow_files PRIVATE dumpdiff_options ${CMAKE_DL_LIBS})
set_target_properties(slow_files PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
