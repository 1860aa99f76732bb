# Makes python/ of the build folder importable: the native module, and links to the Python files.
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/dumpdiff)
pybind11_add_module(dumpdiff_python MODULE NO_EXTRAS native/module.cpp)
set_target_properties(dumpdiff_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(dumpdiff_python PRIVATE pipeline_library dumpdiff_formats dumpdiff_options)
# The bindings need no speed, and pybind11 takes long to optimise.
target_compile_options(dumpdiff_python PRIVATE -O1)
target_link_options(dumpdiff_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/dumpdiff dumpdiff/*.*)
foreach(name ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/dumpdiff/${name} ${package}/${name} SYMBOLIC)
endforeach()
