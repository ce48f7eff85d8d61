include(${CMAKE_CURRENT_LIST_DIR}/tenfold-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TenfoldAddLibrary.cmake)
