# The command, the library and their papers, for `cmake --install` and for the Debian package.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tapetum)
install(TARGETS tapetum_shared EXPORT TapetumTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tapetum TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tapetum)
install(EXPORT TapetumTargets NAMESPACE Tapetum:: FILE TapetumConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(TapetumConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/TapetumConfigVersion.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that any prefix chosen at installation will do.
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT tapetum.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers@

Name: Tapetum
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -ltapetum
]])
install(FILES ${PROJECT_BINARY_DIR}/tapetum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The command writes these itself, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  set(kinds man bash zsh fish)
  set(names tapetum.1.gz tapetum _tapetum tapetum.fish)
  set(folders man/man1 bash-completion/completions zsh/vendor-completions fish/vendor_completions.d)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reference)
  foreach(kind name folder IN ZIP_LISTS kinds names folders)
    set(file ${PROJECT_BINARY_DIR}/reference/${name})
    set(compress)
    if(kind STREQUAL man)
      set(compress | gzip -9n)
    endif()
    add_custom_command(OUTPUT ${file} DEPENDS tapetum VERBATIM
                       COMMAND tapetum --generate ${kind} ${compress} > ${file})
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${folder})
    list(APPEND reference_files ${file})
  endforeach()
  add_custom_target(tapetum_reference ALL DEPENDS ${reference_files})
endif()

set(papers ${CMAKE_INSTALL_DATAROOTDIR}/doc/tapetum)
install(FILES LICENSE DESTINATION ${papers} RENAME copyright)
install(FILES README.md DESTINATION ${papers})
install(DIRECTORY docs examples DESTINATION ${papers} PATTERN __pycache__ EXCLUDE)
tapetum_install_notices(${papers}/third-party)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tapetum)
set(CPACK_PACKAGE_CONTACT "The Tapetum project")
set(CPACK_PACKAGE_DESCRIPTION
    "Segments photos with SAM and runs ONNX graphs, on a plain CPU. This package
holds the command, the C++ library and its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
