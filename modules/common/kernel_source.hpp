// The kernels as text, for the compilers of OpenCL, CUDA and HIP.
#pragma once

#include <string>

namespace pitot {

// The routines take a compiler several times as long as the memory kernels alone.
std::string kernel_source(bool with_routines = true);

}  // namespace pitot
