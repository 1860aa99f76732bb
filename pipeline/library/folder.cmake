target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_LIST_DIR}/include)
