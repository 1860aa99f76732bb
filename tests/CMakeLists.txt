find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
include(GoogleTest)

add_library(test_support STATIC)
dumpdiff_add_sources(test_support support)
dumpdiff_expose_folder(test_support tests/support)
target_compile_definitions(test_support PRIVATE
  DUMPDIFF_PROGRAM="$<TARGET_FILE:dumpdiff>"
  DUMPDIFF_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DUMPDIFF_PUBLIC_FIXTURES="${DUMPDIFF_PUBLIC_FIXTURES}")
target_compile_options(test_support PUBLIC -O0)  # the code under test is optimised; the tests compile faster without
target_link_libraries(test_support PUBLIC
  dumpdiff_pipeline GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json TBB::tbb)

# Each folder of tests is one program: tests/formats/pypto is test_formats_pypto.
dumpdiff_source_folders(folders)
list(FILTER folders EXCLUDE REGEX "^(support|fixtures|fuzz)")
foreach(folder ${folders})
  string(MAKE_C_IDENTIFIER test_${folder} program)
  add_executable(${program})
  dumpdiff_add_sources(${program} ${folder})
  target_link_libraries(${program} PRIVATE test_support)
  add_dependencies(${program} dumpdiff)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endforeach()

# Tests that are not GoogleTest programs add themselves.
file(GLOB_RECURSE other_tests CONFIGURE_DEPENDS tests.cmake)
foreach(script ${other_tests})
  include(${script})
endforeach()
