# Modules are found in lib/pitot beside the program's bin. Each needs only its vendor's header to build, and
# loads the vendor's library at run time; one whose header is missing is left out.
set(PITOT_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or a folder that holds NVIDIA's Python packages")
set(cuda_places ${PITOT_CUDA_ROOT}/nvidia/cuda_runtime ${PITOT_CUDA_ROOT}/nvidia/cuda_nvrtc
                ${PITOT_CUDA_ROOT}/nvidia/nvml_dev ${PITOT_CUDA_ROOT}/nvidia/cu13
                ${PITOT_CUDA_ROOT} $ENV{CUDA_HOME} /usr/local/cuda)
find_path(cuda_include cuda.h HINTS ${cuda_places} PATH_SUFFIXES include NO_CACHE)
find_path(nvrtc_include nvrtc.h HINTS ${cuda_places} PATH_SUFFIXES include NO_CACHE)
find_path(nvml_include nvml.h HINTS ${cuda_places} PATH_SUFFIXES include NO_CACHE)
find_library(nvrtc_library NAMES libnvrtc.so.12 libnvrtc.so.13 NAMES_PER_DIR HINTS ${cuda_places}
             PATH_SUFFIXES lib lib64 NO_CACHE)
find_path(cufile_include cufile.h HINTS ${cuda_places} PATH_SUFFIXES include NO_CACHE)
find_path(hip_include hip/hiprtc.h HINTS /opt/rocm/include NO_CACHE)
find_path(opencl_include CL/cl.h NO_CACHE)

add_library(module_common STATIC common/kernel_source.cpp common/stream_backend.cpp)
target_include_directories(module_common PUBLIC .)
target_link_libraries(module_common PUBLIC pitot_device)
set(kernels ${PROJECT_SOURCE_DIR}/src/device/kernels)
pitot_embed(module_common kernel_source.inc ${kernels}/dialect_gpu.h ${kernels}/memory.h)

add_custom_target(modules)
add_dependencies(pitot modules)

# pitot_module(NAME HEADERS) builds NAME/NAME.cpp, and gives the vendor's headers as the target NAME_headers.
function(pitot_module name headers)
  add_library(${name}_headers INTERFACE)
  target_include_directories(${name}_headers SYSTEM INTERFACE ${headers})
  add_library(${name}_module MODULE ${name}/${name}.cpp)
  target_link_libraries(${name}_module PRIVATE module_common ${name}_headers)
  target_link_options(${name}_module PRIVATE -Wl,--exclude-libs,ALL)
  set_target_properties(${name}_module PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pitot)
  add_dependencies(modules ${name}_module)
endfunction()

if(cuda_include AND nvrtc_include AND nvrtc_library)
  add_executable(compile_cuda_kernels cuda/compile_kernels.cpp)
  target_include_directories(compile_cuda_kernels SYSTEM PRIVATE ${nvrtc_include})
  target_link_libraries(compile_cuda_kernels PRIVATE module_common ${nvrtc_library})
  set_target_properties(compile_cuda_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
  get_filename_component(nvrtc_folder ${nvrtc_library} DIRECTORY)
  set(images ${CMAKE_CURRENT_BINARY_DIR}/cuda_images.cpp)
  add_custom_command(OUTPUT ${images} DEPENDS compile_cuda_kernels
                     COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${nvrtc_folder} ASAN_OPTIONS=detect_leaks=0
                             $<TARGET_FILE:compile_cuda_kernels> ${images})
  pitot_module(cuda ${cuda_include})
  target_sources(cuda_module PRIVATE ${images})
endif()
if(cufile_include)
  file(STRINGS ${cufile_include}/cufile.h cufile_counts REGEX cuFileGetStatsL3)
endif()
if(cuda_include AND cufile_counts)
  pitot_module(cufile "${cuda_include};${cufile_include}")
  target_link_libraries(cufile_module PRIVATE pitot_storage)
endif()
if(nvml_include)
  pitot_module(nvml ${nvml_include})
endif()
if(hip_include)
  pitot_module(hip ${hip_include})
  target_compile_definitions(hip_headers INTERFACE __HIP_PLATFORM_AMD__)
endif()
if(opencl_include)
  pitot_module(opencl ${opencl_include})
  target_sources(opencl_module PRIVATE opencl/queue.cpp)
  target_compile_definitions(opencl_headers INTERFACE CL_TARGET_OPENCL_VERSION=120)
endif()
