find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

dumpdiff_source_folders(folders)
list(REMOVE_ITEM folders cli commands)
add_library(dumpdiff_pipeline STATIC)
dumpdiff_add_sources(dumpdiff_pipeline ${folders})
dumpdiff_expose_folder(dumpdiff_pipeline pipeline)
set_source_files_properties(report/outcome.cpp PROPERTIES COMPILE_DEFINITIONS DUMPDIFF_VERSION="${PROJECT_VERSION}")
target_link_libraries(dumpdiff_pipeline
  PUBLIC dumpdiff_compare dumpdiff_formats
  PRIVATE nlohmann_json::nlohmann_json TBB::tbb)
# Its inner loops are in the other two folders, and -O3 would only take longer.
target_compile_options(dumpdiff_pipeline PRIVATE $<$<CONFIG:Release>:-O2>)
target_precompile_headers(dumpdiff_pipeline PRIVATE
  <chrono> <functional> <map> <mutex> <set> <span> <unordered_map> <unordered_set>
  <fmt/format.h> <nlohmann/json.hpp> <tbb/parallel_for.h> <tl/expected.hpp>)

add_executable(dumpdiff)
dumpdiff_add_sources(dumpdiff cli commands)
# Parsing a command line needs no speed, and CLI11 takes long to optimise.
target_compile_options(dumpdiff PRIVATE $<$<CONFIG:Release>:-O1>)
# The fuzzers link the commands without it.
set_source_files_properties(cli/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(dumpdiff PRIVATE dumpdiff_pipeline CLI11::CLI11 nlohmann_json::nlohmann_json TBB::tbb)
# Saves a tenth of the time on small tiles. The sanitizers bring their own allocator.
find_package(mimalloc QUIET)
if(mimalloc_FOUND)
  target_link_libraries(dumpdiff PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:mimalloc>)
endif()
