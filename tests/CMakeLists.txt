find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
include(GoogleTest)

dumpdiff_source_folders(folders)
list(FILTER folders EXCLUDE REGEX "^(fixtures|fuzz|slow_files)")
add_executable(dumpdiff_tests)
dumpdiff_add_sources(dumpdiff_tests ${folders})
dumpdiff_expose_folder(dumpdiff_tests tests/support)
# Programs are named by path, because depending on them would keep the tests from compiling until they are linked.
target_compile_definitions(dumpdiff_tests PRIVATE
  DUMPDIFF_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dumpdiff"
  DUMPDIFF_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DUMPDIFF_PUBLIC_FIXTURES="${DUMPDIFF_PUBLIC_FIXTURES}")
target_compile_options(dumpdiff_tests PRIVATE -O0)  # the code under test is optimised; the tests compile faster without
target_precompile_headers(dumpdiff_tests PRIVATE
  <chrono> <filesystem> <random> <span> <fmt/format.h> <gmock/gmock.h> <tl/expected.hpp>)
target_link_libraries(dumpdiff_tests PRIVATE
  dumpdiff_pipeline GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json TBB::tbb)
gtest_discover_tests(dumpdiff_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

# Tests that are not GoogleTest programs add themselves.
file(GLOB_RECURSE other_tests CONFIGURE_DEPENDS tests.cmake)
foreach(script ${other_tests})
  include(${script})
endforeach()
