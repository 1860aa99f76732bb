# Only FlatBuffers' headers are used, so nothing is linked.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_program(FLATC_PROGRAM flatc REQUIRED)

set(schema ${CMAKE_CURRENT_LIST_DIR}/tuning_cache.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/tuning_schema)
add_custom_command(OUTPUT ${generated}/tuning_cache_generated.h
  COMMAND ${FLATC_PROGRAM} --cpp -o ${generated} ${schema}
  DEPENDS ${schema}
  VERBATIM)
add_custom_target(dumpdiff_tuning_schema DEPENDS ${generated}/tuning_cache_generated.h)
add_dependencies(dumpdiff_generated dumpdiff_tuning_schema)
add_dependencies(${target} dumpdiff_tuning_schema)
# A system folder, because generated code does not follow our naming rules.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/tuning_cache.cpp PROPERTIES COMPILE_OPTIONS "-isystem${generated}")
target_include_directories(${target} SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
