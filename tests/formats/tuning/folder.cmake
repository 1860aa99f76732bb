target_include_directories(${target} SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
target_compile_definitions(${target} PRIVATE CXX_COMPILER="${CMAKE_CXX_COMPILER}")
