# Installs the copyright notice of each library that we build with, because code from their headers
# is part of our binaries. Only Debian's family keeps them in a known place.
function(tapetum_install_notices destination)
  file(STRINGS ${PROJECT_SOURCE_DIR}/requirements/apt.txt packages REGEX "^[a-z].*-dev$")
  string(REPLACE "|" ";" packages "${packages}")
  list(FILTER packages EXCLUDE REGEX "gtest|gmock")
  foreach(package IN LISTS packages)
    get_filename_component(notice /usr/share/doc/${package}/copyright REALPATH)
    install(FILES ${notice} DESTINATION ${destination} RENAME ${package} OPTIONAL)
  endforeach()
endfunction()
