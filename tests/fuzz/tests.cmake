# The targets run under libFuzzer (scripts/fuzz.sh), and on its earlier finds in every test run.
option(DUMPDIFF_FUZZER "Build the libFuzzer program; scripts/fuzz.sh sets the flags that it needs" OFF)

function(dumpdiff_add_fuzz_program program main)
  add_executable(${program} ${main})
  dumpdiff_add_sources(${program} fuzz)
  set_source_files_properties(${main} PROPERTIES UNITY_GROUP fuzz)
  dumpdiff_expose_folder(${program} tests/fuzz)
  target_link_libraries(${program} PRIVATE pipeline_cli dumpdiff_pipeline TBB::tbb)
endfunction()

if(DUMPDIFF_FUZZER)
  dumpdiff_add_fuzz_program(fuzzer fuzz/fuzzer/entry.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  dumpdiff_add_fuzz_program(fuzz_replay fuzz/replay/replay.cpp)
  target_compile_options(fuzz_replay PRIVATE -O0)
  # Never built. It tells the linter how to read the file.
  add_library(fuzzer_entry OBJECT EXCLUDE_FROM_ALL fuzz/fuzzer/entry.cpp)
  target_link_libraries(fuzzer_entry PRIVATE dumpdiff_formats)
  dumpdiff_expose_folder(fuzzer_entry tests/fuzz)
  add_test(NAME fuzz_finds COMMAND fuzz_replay ${CMAKE_CURRENT_LIST_DIR}/finds)
  set_property(TEST fuzz_finds PROPERTY TIMEOUT 120)
endif()
