find_package(absl REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(tl-expected REQUIRED)
find_package(zstd REQUIRED)

if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  # Keeps fmt::format in fmt/core.h, which in older versions compiles much faster than fmt/format.h.
  target_compile_definitions(dumpdiff_options INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

dumpdiff_source_folders(folders)
add_library(dumpdiff_formats STATIC)
dumpdiff_add_sources(dumpdiff_formats ${folders})
dumpdiff_expose_folder(dumpdiff_formats formats)
target_link_libraries(dumpdiff_formats
  PUBLIC absl::inlined_vector fmt::fmt tl::expected
  PRIVATE FastFloat::fast_float nlohmann_json::nlohmann_json simdjson::simdjson TBB::tbb zstd::libzstd_shared)
