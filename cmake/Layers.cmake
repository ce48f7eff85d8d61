# A layer is one folder of src/. Its include path holds a link to that folder and to those of the
# layers it uses, and nothing else, so including a header from any other layer fails to compile.

add_library(tenfold_internals INTERFACE)  # every layer's headers, for the fronts and the tests

# Makes the folder that holds only the link to src/NAME, and sets `view` to it.
function(tenfold_view name)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  set(view ${view} PARENT_SCOPE)
endfunction()

# Most of a file's compile time goes on headers and their templates, so the files of each folder of
# src/NAME are compiled in batches, and their private names must differ. A batch is short enough to
# rebuild quickly. The files after APART are compiled by themselves. Sets `sources`.
function(tenfold_batches name)
  cmake_parse_arguments(ARG "" "" APART ${ARGN})
  set(batch_size 9)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
       ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  foreach(file IN LISTS ARG_APART)
    list(REMOVE_ITEM files ${name}/${file})
  endforeach()
  list(TRANSFORM files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  set(sources ${ARG_APART})
  foreach(folder IN LISTS folders)
    set(includes ${files})
    list(FILTER includes INCLUDE REGEX "^${folder}/[^/]*$")
    list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
    list(LENGTH includes count)
    math(EXPR batches "(${count} + ${batch_size} - 1) / ${batch_size}")
    math(EXPR size "(${count} + ${batches} - 1) / ${batches}")
    math(EXPR last "${count} - 1")
    foreach(first RANGE 0 ${last} ${size})
      list(SUBLIST includes ${first} ${size} batch)
      list(JOIN batch "" text)
      set(source ${PROJECT_BINARY_DIR}/batches/${folder}/from_${first}.cc)
      file(CONFIGURE OUTPUT ${source} CONTENT "${text}" @ONLY)
      list(APPEND sources ${source})
    endforeach()
  endforeach()
  set(sources ${sources} PARENT_SCOPE)
endfunction()

function(tenfold_layer name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  tenfold_view(${name})
  tenfold_batches(${name})
  add_library(tenfold_${name} OBJECT ${sources})
  target_include_directories(tenfold_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  foreach(used IN LISTS ARG_USES)
    if(TARGET tenfold_${used})
      set(used tenfold_${used})
    endif()
    target_link_libraries(tenfold_${name} PUBLIC ${used})
  endforeach()
  target_link_libraries(tenfold_${name} PRIVATE ${ARG_PRIVATE})

  target_include_directories(tenfold_internals INTERFACE ${view})
  set_property(GLOBAL APPEND PROPERTY TENFOLD_LAYERS tenfold_${name})
endfunction()

# A library in src/NAME that another program loads. It may use every layer, and exports what its
# exports.map lists. `kind` is SHARED or MODULE.
function(tenfold_front name kind)
  tenfold_view(${name})
  tenfold_batches(${name})
  add_library(tenfold_${name} ${kind} ${sources})
  target_include_directories(tenfold_${name} PRIVATE ${view})
  target_link_libraries(tenfold_${name} PRIVATE tenfold_internals)
  target_link_options(tenfold_${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(tenfold_${name} PROPERTIES INSTALL_RPATH "$ORIGIN")
endfunction()

# Lets a layer include each of these files of its own as a string literal, from FILE.inc.
function(tenfold_embed layer)
  foreach(name IN LISTS ARGN)
    set(source ${PROJECT_SOURCE_DIR}/src/${layer}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(READ ${source} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/layers/${layer}/${name}.inc
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
endfunction()

# Links all layers into the one shared library. LLVM stays hidden inside it, so that it can share
# a process with other copies of LLVM.
function(tenfold_core_library)
  get_property(layers GLOBAL PROPERTY TENFOLD_LAYERS)
  add_library(tenfold SHARED)
  add_library(tenfold::tenfold ALIAS tenfold)
  target_link_libraries(tenfold PRIVATE ${layers})
  target_compile_features(tenfold PUBLIC cxx_std_20)
  target_include_directories(tenfold PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_options(tenfold PRIVATE
    LINKER:--build-id LINKER:--gc-sections LINKER:--as-needed LINKER:--exclude-libs,ALL
    LINKER:-z,nodelete  # the pool's threads outlive a dlclose
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_libraries(tenfold_internals INTERFACE tenfold fmt::fmt-header-only)
endfunction()
