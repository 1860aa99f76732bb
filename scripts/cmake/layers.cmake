# Each code folder is a target that can include only the folders it may use.

add_library(dumpdiff_options INTERFACE)
# Without -ffp-contract=off, fused multiply-adds would move verdicts at the threshold between processors.
target_compile_options(dumpdiff_options INTERFACE
  -Wall -Wextra -Wshadow -Wold-style-cast -Wno-missing-field-initializers -ffp-contract=off
  $<$<BOOL:${DUMPDIFF_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(dumpdiff_options INTERFACE -Wno-psabi)  # notes on how GCC before 10.1 passed a std::pair
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 raises the first wrongly inside std::string, and GCC 15 still the second inside absl::InlinedVector.
  target_compile_options(dumpdiff_options INTERFACE
    $<$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>:-Wno-restrict> -Wno-maybe-uninitialized)
endif()

# Makes `#include "<folder>/..."` work for `target` and its users, and for nobody else, through a link to the folder.
function(dumpdiff_expose_folder target folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# Adds the sources in the given subfolders of the current folder. In a unity build each subfolder is one unit.
# A subfolder's folder.cmake, if it has one, adds to ${target} what only that subfolder needs.
function(dumpdiff_add_sources target)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(DUMPDIFF_UNIT_PER_TARGET)
      set(group all)
    endif()
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    file(GLOB needs CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/folder.cmake)
    if(needs)
      include(${needs})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_link_libraries(${target} PRIVATE dumpdiff_options)
endfunction()

# Sets `result` to the subfolders of the current folder, at any depth, that hold sources.
function(dumpdiff_source_folders result)
  file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER folders INCLUDE REGEX /)
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES folders)
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Whatever generates a header at build time adds itself to this target, which the linter builds first.
add_custom_target(dumpdiff_generated)
