// What a call must pass before a kernel runs, on either route.
#pragma once

#include <ATen/core/ivalue.h>

#include <memory>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

struct Admission {
  c10::DeviceIndex device;
  // The operator's row says that its first phase would not take these dtypes.
  bool needs_host;
};

// One operator's checks, worked out once from its schema.
class Gate {
 public:
  // The result is never destroyed, so a kernel can keep it and save the lookup.
  static const Gate& of(const c10::OperatorHandle& op);

  // Refuses arguments on the wrong device and applies the chip's rules. `arguments` are all
  // of the schema's, as in torch::jit::last(stack, count).
  Admission admit(c10::ArrayRef<c10::IValue> arguments) const;

 private:
  struct Checks;
  explicit Gate(const c10::OperatorHandle& op);
  std::shared_ptr<const Checks> checks_;
};

}  // namespace hostnpu::backend
