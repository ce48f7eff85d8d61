# Lays out python/ in the build tree as it is in the wheel, with links to the sources and to what
# is built, so that PYTHONPATH=BUILD/python needs no installation.

set(tree ${PROJECT_BINARY_DIR}/python)
file(MAKE_DIRECTORY ${tree}/tenfold)

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
  python/tenfold/*.py python/tenfold/*.pyi python/tenfold/py.typed python/tenfold/*/__init__.py)
list(TRANSFORM entries REPLACE "^(tenfold/[^/]+)/.*" "\\1")
foreach(entry IN LISTS entries ITEMS jax_plugins)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/${entry} ${tree}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${tree}/tenfold/lib SYMBOLIC)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${tree}/tenfold/bin SYMBOLIC)
