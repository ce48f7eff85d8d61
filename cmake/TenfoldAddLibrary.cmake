# tenfold_add_library(name PROGRAM file_or_folder
#                     [CONFIG file] [CPP_CLASS ns::Name] [TARGET triple] [CPU cpu] [THREADS n]
#                     [OPTIONS flag...] [DEPENDS file...])
#
# Compiles a program into a static library with the function `name` and the header "name.h".
# OPTIONS go to `tenfold compile` as they are.
function(tenfold_add_library name)
  set(flags CONFIG CPP_CLASS TARGET CPU THREADS)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "PROGRAM;${flags}" "OPTIONS;DEPENDS")
  if(NOT ARG_PROGRAM OR ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tenfold_add_library takes a name, PROGRAM and a path, and any of "
                        "${flags};OPTIONS;DEPENDS, but was given: ${ARGV}")
  endif()

  get_filename_component(program "${ARG_PROGRAM}" ABSOLUTE)
  if(IS_DIRECTORY "${program}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${program}/*")
  else()
    set(sources "${program}")
  endif()
  if(ARG_CONFIG)
    get_filename_component(ARG_CONFIG "${ARG_CONFIG}" ABSOLUTE)
    list(APPEND sources "${ARG_CONFIG}")
  endif()
  if(NOT ARG_TARGET AND CMAKE_CROSSCOMPILING)
    set(ARG_TARGET ${CMAKE_SYSTEM_PROCESSOR})
    if(EMSCRIPTEN)
      set(ARG_TARGET wasm32)
    endif()
  endif()

  set(options)
  foreach(flag IN LISTS flags)
    if(DEFINED ARG_${flag})
      string(TOLOWER ${flag} option)
      string(REPLACE "_" "-" option ${option})
      list(APPEND options --${option} "${ARG_${flag}}")
    endif()
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tenfold/${name}")
  set(files "${folder}/${name}.h" "${folder}/${name}.o")
  add_custom_command(
    OUTPUT ${files}
    COMMAND tenfold::cli compile "${program}" --name ${name} --out "${folder}" ${options} ${ARG_OPTIONS}
    DEPENDS $<TARGET_FILE:tenfold::cli> ${sources} ${ARG_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling ${name} with Tenfold"
    VERBATIM)

  add_library(${name} STATIC ${files})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  if("C" IN_LIST languages)
    set(language C)
  endif()
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE ${language})
  target_include_directories(${name} PUBLIC "${folder}")
  if(ARG_THREADS GREATER 1)
    find_package(Threads REQUIRED)
    target_link_libraries(${name} PUBLIC Threads::Threads)
  endif()
endfunction()
