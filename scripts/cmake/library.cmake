# The shared library, the Python module, the examples, and how all of them are installed.
include(GNUInstallDirs)

option(DUMPDIFF_PYTHON "Build the Python package into python/ of the build folder" OFF)

# Nothing refers to the public functions, so the linker would not take their objects from the archive.
add_library(dumpdiff_library SHARED $<TARGET_OBJECTS:pipeline_library>)
add_library(dumpdiff::dumpdiff ALIAS dumpdiff_library)
set(public_folder ${PROJECT_SOURCE_DIR}/pipeline/library)
set_target_properties(dumpdiff_library PROPERTIES
  OUTPUT_NAME dumpdiff
  EXPORT_NAME dumpdiff
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${public_folder}/exports.map)
target_link_libraries(dumpdiff_library PRIVATE pipeline_library)
target_link_options(dumpdiff_library PRIVATE LINKER:--version-script=${public_folder}/exports.map LINKER:--as-needed)
target_compile_features(dumpdiff_library INTERFACE cxx_std_17)
target_include_directories(dumpdiff_library INTERFACE
  $<BUILD_INTERFACE:${public_folder}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(DUMPDIFF_PYTHON)
  add_subdirectory(scripts/python)
endif()
if(DUMPDIFF_TESTS)
  add_subdirectory(scripts/examples)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/install.cmake)
