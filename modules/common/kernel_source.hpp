// The kernels as text, for the compilers of OpenCL, CUDA and HIP.
#pragma once

#include <string>

namespace pitot {

std::string kernel_source();

}  // namespace pitot
