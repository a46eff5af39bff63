// The modules, each loaded when it is first asked for, and the devices that they offer. Only for workers.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/text.hpp"
#include "device/backend.hpp"

namespace pitot {

class Drivers {
 public:
  // By any name but `each` and `all`. It stays open for the life of this object.
  Available<Device*> device(const std::string& name);
  Available<Monitor*> monitor();
  // Of the first back end that has any devices. With `every_driver`, also tries those after it.
  Inventory survey(bool every_driver);

 private:
  Available<Backend*> backend(const std::string& family);

  std::map<std::string, Available<std::unique_ptr<Backend>>> backends_;
  std::optional<Available<std::unique_ptr<Monitor>>> monitor_;
  std::map<std::string, std::unique_ptr<Device>> devices_;
};

}  // namespace pitot
