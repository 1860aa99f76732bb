find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
find_package(tl-expected REQUIRED)

dumpdiff_source_folders(folders)
add_library(dumpdiff_compare STATIC)
dumpdiff_add_sources(dumpdiff_compare . ${folders})
dumpdiff_expose_folder(dumpdiff_compare compare)
# Of formats/, only the tensor view and the element types.
dumpdiff_expose_folder(dumpdiff_compare formats/core)
target_link_libraries(dumpdiff_compare
  PUBLIC absl::inlined_vector fmt::fmt tl::expected
  INTERFACE dumpdiff_formats
  PRIVATE hwy::hwy TBB::tbb)
# Highway includes these files again for each target.
set_source_files_properties(simd/attention_kernel.cpp simd/identity_kernel.cpp simd/marking_kernel.cpp
  simd/picture_kernel.cpp simd/row_kernel.cpp simd/vector_kernel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
