# Finds the libraries that Tenfold is built from, and names all that are missing at once.

set(missing_packages)
macro(tenfold_find name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
tenfold_find(fmt libfmt-dev)
tenfold_find(ZLIB zlib1g-dev)
tenfold_find(CLI11 libcli11-dev)
tenfold_find(LLVM llvm-19-dev 19.1 CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
if(LLVM_ENABLE_ZSTD AND NOT TARGET zstd::libzstd_shared AND NOT TARGET zstd::libzstd_static)
  list(APPEND missing_packages libzstd-dev)
endif()

# These come without CMake packages.
foreach(name IN ITEMS mpc mpfr gmp)
  find_path(${name}_INCLUDE_DIR ${name}.h)
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(MPC::${name} UNKNOWN IMPORTED)
    set_target_properties(MPC::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  else()
    list(APPEND missing_packages lib${name}-dev)
  endif()
endforeach()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Tenfold needs libraries that were not found. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing_packages}\n")
endif()

# A wheel must load on a machine that has none of these.
function(tenfold_link_statically target name)
  find_library(${name}_ARCHIVE lib${name}.a)
  if(TARGET ${target} AND ${name}_ARCHIVE)
    set_target_properties(${target} PROPERTIES
      IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${${name}_ARCHIVE}
      IMPORTED_LOCATION_RELEASE ${${name}_ARCHIVE})
  endif()
endfunction()

if(SKBUILD)
  tenfold_link_statically(ZLIB::ZLIB z)
  tenfold_link_statically(zstd::libzstd_shared zstd)
  foreach(name IN ITEMS mpc mpfr gmp)
    tenfold_link_statically(MPC::${name} ${name})
  endforeach()
endif()
