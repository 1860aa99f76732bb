# cmake --install and CPack.
include(CMakePackageConfigHelpers)

# Libraries from outside the system's folders, such as a conda environment's, are still found after installing.
set_target_properties(dumpdiff dumpdiff_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS dumpdiff)
install(TARGETS dumpdiff_library EXPORT dumpdiff)
install(DIRECTORY ${public_folder}/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dumpdiff)
install(EXPORT dumpdiff NAMESPACE dumpdiff:: FILE dumpdiff-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(dumpdiff-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dumpdiff-config-version.cmake DESTINATION ${package_folder})

install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY scripts/examples TYPE DOC PATTERN __pycache__ EXCLUDE)

# The program describes its own commands, so these files never go stale.
function(dumpdiff_install_generated kind name destination)
  set(file ${PROJECT_BINARY_DIR}/manual/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
  add_custom_command(OUTPUT ${file} COMMAND dumpdiff --generate ${kind} > ${file} DEPENDS dumpdiff VERBATIM)
  add_custom_target(dumpdiff_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  dumpdiff_install_generated(man dumpdiff.1 ${CMAKE_INSTALL_MANDIR}/man1)
  dumpdiff_install_generated(bash dumpdiff ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # Debian's zsh looks in vendor-completions below /usr, and in site-functions everywhere else.
  dumpdiff_install_generated(zsh _dumpdiff ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${PROJECT_BINARY_DIR}/manual/_dumpdiff DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS_PROGRAM dpkg-shlibdeps)
if(DPKG_SHLIBDEPS_PROGRAM)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME dumpdiff-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The dumpdiff project")
set(CPACK_PACKAGE_DESCRIPTION "The dumpdiff program and its C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
