if(DUMPDIFF_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND Python::Interpreter -B -m pytest -q --tb=short -p no:cacheprovider
    ${CMAKE_CURRENT_LIST_DIR})
  set_property(TEST python PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/scripts/examples
    DUMPDIFF=${PROJECT_BINARY_DIR}/dumpdiff)
  set_property(TEST python PROPERTY TIMEOUT 600)
  # An interpreter without the sanitizers' runtime cannot load a module that was built with them.
  string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
  if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES -fsanitize)
    set_property(TEST python PROPERTY DISABLED ON)
  endif()
endif()
