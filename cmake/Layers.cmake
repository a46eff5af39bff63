# pitot_layer(NAME [USES layers...] [LINKS libraries...]) makes the folder src/NAME a library.
#
# A layer's headers are reached through a folder that holds a link to that layer alone, so an include of a
# layer that is not among USES (or theirs) does not compile.
function(pitot_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(window ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${window})
  file(CREATE_LINK ${folder} ${window}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(pitot_${name} STATIC ${sources})
  target_include_directories(pitot_${name} PUBLIC ${window})
  list(TRANSFORM ARG_USES PREPEND pitot_)
  target_link_libraries(pitot_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
endfunction()
