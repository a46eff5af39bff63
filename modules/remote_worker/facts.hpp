// What the client is told of devices and kernels, all at once, so that it need not ask again.
#pragma once

#include "remote_worker/handles.hpp"

namespace pitot::opencl {

// It appends the devices to `devices`, in the order of their numbers.
std::vector<PlatformFacts> survey_platforms(std::vector<cl_device_id>& devices);
// None for a program that is not executable.
Kernels describe_kernels(cl_program program, const std::vector<cl_device_id>& devices);
std::string binary_of(cl_program program, cl_device_id device);

}  // namespace pitot::opencl
