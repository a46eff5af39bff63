// The kernels as compile_kernels.cpp built them.
#pragma once

#include <span>

namespace pitot {

struct CudaImage {
  int architecture;  // 90 for sm_90.
  bool is_ptx;
  const unsigned char* bytes;
};

// Machine code from the oldest architecture to the newest, and last PTX for those that are newer still.
std::span<const CudaImage> cuda_images();

}  // namespace pitot
