file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenfold_python SHARED ${sources})

# Like a layer, the library reaches its own headers through a link to its folder.
set(view ${PROJECT_BINARY_DIR}/layers/python)
file(MAKE_DIRECTORY ${view})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/python SYMBOLIC)
target_include_directories(tenfold_python PRIVATE ${view})

# Python's own functions are found in the process that loads it.
target_link_libraries(tenfold_python PRIVATE tenfold_internals)
target_link_options(tenfold_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenfold_python PROPERTIES INSTALL_RPATH "$ORIGIN")
