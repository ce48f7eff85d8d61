# The stable ABI lets one build serve every Python from 3.11 on, whose functions are found in the
# process that loads it.

if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  file(GLOB Python_EXECUTABLE CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.venvs/headers/bin/python)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy QUIET)

if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  message(STATUS "A free-threaded Python lacks the stable ABI, so tenfold.jit is left out")
  add_custom_target(tenfold_python)
  return()
endif()
if(NOT Python_FOUND OR Python_NumPy_VERSION VERSION_LESS 2)
  set(lack "The Python package needs the headers of Python 3.11 or later (python3-dev) and NumPy 2")
  if(SKBUILD)
    message(FATAL_ERROR ${lack})
  endif()
  message(STATUS "${lack}, so it is left out")
  add_custom_target(tenfold_python VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo "${lack}: run tools/setup headers"
    COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

tenfold_front(python SHARED)
target_compile_definitions(tenfold_python PRIVATE Py_LIMITED_API=0x030B0000
  NPY_TARGET_VERSION=NPY_2_0_API_VERSION NPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION)
target_link_libraries(tenfold_python PRIVATE Python::Module Python::NumPy)
