// What a call must pass before a kernel runs, on either route.
#pragma once

#include <ATen/core/ivalue.h>

#include <memory>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// One operator's checks, worked out once from its schema.
class Gate {
 public:
  // The result is never destroyed, so a kernel can keep it and save the lookup.
  static const Gate& of(const c10::OperatorHandle& op);

  // Refuses arguments on the wrong device and applies the chip's rules. Returns the device of the
  // call. `arguments` are all of the schema's, as in torch::jit::last(stack, count).
  c10::DeviceIndex admit(c10::ArrayRef<c10::IValue> arguments) const;

 private:
  struct Checks;
  explicit Gate(const c10::OperatorHandle& op);
  std::shared_ptr<const Checks> checks_;
};

}  // namespace hostnpu::backend
