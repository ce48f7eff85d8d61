# Also a project of its own, which builds against an installed Tenfold.
cmake_minimum_required(VERSION 3.22)
project(tenfold_examples LANGUAGES C CXX)

if(NOT TARGET tenfold::tenfold)
  find_package(tenfold 0.1 REQUIRED)
endif()

add_executable(conjugate_gradient conjugate_gradient.cc)
target_link_libraries(conjugate_gradient PRIVATE tenfold::tenfold)

# Compiled ahead of time, so this program does not link Tenfold.
tenfold_add_library(predator_prey PROGRAM predator_prey.hlo)
add_executable(populations standalone/populations.c)
target_link_libraries(populations PRIVATE predator_prey)
# Its header exists only after a build, so tools that read compile_commands.json could not parse it.
set_target_properties(populations PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
