// Chip rules about PyTorch's composite operators, which would otherwise reach the device in parts.
#pragma once

namespace c10 {
class OperatorHandle;
}

namespace torch {
class Library;
}

namespace hostnpu::backend {

// If a card runs `op` whole and it has no kernel here, puts its rules in front of the composite.
void watch_composite(torch::Library& aten, const c10::OperatorHandle& op);

}  // namespace hostnpu::backend
