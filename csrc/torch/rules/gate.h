// What a call goes through around its kernel, on either route.
#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/stack.h>
#include <c10/util/FunctionRef.h>

#include <memory>
#include <span>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

struct Admission {
  c10::DeviceIndex device;
  // The operator's row says that its first phase would not take the call, or a card falls back.
  bool needs_host;
};

// One operator's checks, worked out once from its schema.
class Gate {
 public:
  // A composite leaves it to its parts to check the devices.
  enum class Callee : uint8_t { Kernel, Composite };

  // The result is never destroyed, so a kernel can keep it and save the lookup.
  static const Gate& of(const c10::OperatorHandle& op);

  // Refuses arguments on the wrong device, applies the chip's rules, and has `run` replace the
  // arguments on the stack with the results. Then gives those a card's strides and dtypes.
  void pass(torch::jit::Stack& stack, Callee callee, c10::function_ref<void(Admission)> run) const;

  // The same for a kernel whose arguments must stay as they are. `run` gives its results. False,
  // with nothing done, if a rule may change them.
  bool pass_unchanged(c10::ArrayRef<c10::IValue> arguments,
                      c10::function_ref<std::span<c10::IValue>(Admission)> run) const;

 private:
  struct Checks;
  explicit Gate(const c10::OperatorHandle& op);
  std::shared_ptr<const Checks> checks_;
};

}  // namespace hostnpu::backend
