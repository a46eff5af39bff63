# Libraries with the vendors' names and interfaces, over one simulated machine. Tests put their folder first on
# LD_LIBRARY_PATH, and the real modules run on them unchanged.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standins)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(GLOB machines CONFIGURE_DEPENDS machines/*.json)
foreach(machine IN LISTS machines)
  configure_file(${machine} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} COPYONLY)
endforeach()

add_library(simulator SHARED description.cpp simulator.cpp)
target_include_directories(simulator PUBLIC ..)
target_link_libraries(simulator PUBLIC pitot_device PRIVATE pitot::json)
add_custom_target(standins DEPENDS simulator)

function(standin module library version)
  if(TARGET ${module}_headers)
    add_library(${module}_standin SHARED ${module}.cpp)
    target_link_libraries(${module}_standin PRIVATE simulator ${module}_headers)
    set_target_properties(${module}_standin PROPERTIES OUTPUT_NAME ${library} SOVERSION ${version})
    add_dependencies(standins ${module}_standin)
  endif()
endfunction()

standin(cuda cuda 1)
standin(nvml nvidia-ml 1)
standin(hip amdhip64 5)
standin(cufile cufile 0)
