find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

# What every layer is compiled with. Their inner loops are in the other two folders, and -O3 would only take longer.
add_library(pipeline_basics INTERFACE)
target_link_libraries(pipeline_basics INTERFACE dumpdiff_compare dumpdiff_formats nlohmann_json::nlohmann_json TBB::tbb)
target_compile_options(pipeline_basics INTERFACE $<$<CONFIG:Release>:-O2>)

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(pipeline_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(pipeline_headers PRIVATE pipeline_basics dumpdiff_options)
target_precompile_headers(pipeline_headers PRIVATE
  <any> <chrono> <functional> <map> <mutex> <set> <span> <unordered_map> <unordered_set>
  <absl/container/inlined_vector.h> <fmt/format.h> <nlohmann/json.hpp> <tbb/parallel_for.h> <tl/expected.hpp>)

# All layers but the command line, for tests and benchmarks.
add_library(dumpdiff_pipeline INTERFACE)
target_link_libraries(dumpdiff_pipeline INTERFACE dumpdiff_compare dumpdiff_formats)

# Makes `folder` the library pipeline_<its last name>. It can include the further layers given, and no other.
function(dumpdiff_layer folder)
  get_filename_component(name ${folder} NAME)
  set(layer pipeline_${name})
  list(TRANSFORM ARGN PREPEND pipeline_ OUTPUT_VARIABLE used)
  dumpdiff_source_folders(folders)
  list(FILTER folders INCLUDE REGEX "^${folder}(/|$)")
  add_library(${layer} STATIC)
  dumpdiff_add_sources(${layer} ${folders})
  dumpdiff_expose_folder(${layer} pipeline/${folder})
  target_link_libraries(${layer} PRIVATE pipeline_basics ${used})
  target_precompile_headers(${layer} REUSE_FROM pipeline_headers)
  target_link_libraries(dumpdiff_pipeline INTERFACE ${layer})
endfunction()

set(below_job model judge trace history engine pypto passes files attention output)
dumpdiff_layer(model)
dumpdiff_layer(judge model)
dumpdiff_layer(trace model)
dumpdiff_layer(history model)
dumpdiff_layer(engine model judge trace history)
dumpdiff_layer(sources/pypto model judge engine)
dumpdiff_layer(sources/passes model judge engine pypto)
dumpdiff_layer(sources/files model judge engine)
dumpdiff_layer(sources/attention model judge engine)
dumpdiff_layer(output model history)
dumpdiff_layer(job ${below_job})
dumpdiff_layer(tools ${below_job} job)
dumpdiff_layer(library ${below_job} job)
set_source_files_properties(model/outcome.cpp PROPERTIES COMPILE_DEFINITIONS DUMPDIFF_VERSION="${PROJECT_VERSION}")

# An object library, since nothing refers to the constants that register the commands.
add_library(pipeline_cli OBJECT)
dumpdiff_add_sources(pipeline_cli cli)
dumpdiff_expose_folder(pipeline_cli pipeline/cli)
list(TRANSFORM below_job PREPEND pipeline_)
target_link_libraries(pipeline_cli
  PUBLIC ${below_job} pipeline_job pipeline_tools dumpdiff_compare dumpdiff_formats
  PRIVATE CLI11::CLI11)
# Parsing a command line needs no speed, and CLI11 takes long to optimise.
target_compile_options(pipeline_cli PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(dumpdiff cli/main/main.cpp)
target_link_libraries(dumpdiff PRIVATE pipeline_cli dumpdiff_options)
# Saves a tenth of the time on small tiles. The sanitizers bring their own allocator.
find_package(mimalloc QUIET)
if(mimalloc_FOUND)
  # The loader searches the libraries in this order, and most symbols that it seeks are those of libstdc++.
  target_link_libraries(dumpdiff PRIVATE
    "$<$<CONFIG:Release,RelWithDebInfo>:mimalloc;$<$<CXX_COMPILER_ID:GNU>:stdc++>>")
endif()
