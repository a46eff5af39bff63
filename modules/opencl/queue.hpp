// Buffers and queues of an OpenCL device.
#pragma once

#include <vector>

#include "device/device.hpp"
#include "opencl/api.hpp"

namespace pitot {

// One device, as its buffers and queues need it.
struct OpenclPlace {
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  DeviceInfo info;
  std::size_t group_size = 1;
  std::size_t most_groups = 1;
  std::vector<Held<cl_kernel>> kernels;  // In the order of Kernel.
};

std::unique_ptr<Buffer> make_opencl_buffer(const OpenclPlace& place, Bytes size, Memory memory);
std::unique_ptr<Queue> make_opencl_queue(const OpenclPlace& place);

}  // namespace pitot
