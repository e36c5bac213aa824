// The format of a storage. Memory here is never tiled, so it is only a label that views share.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <optional>

#include "acl/acl_base.h"

namespace hostnpu::backend {

// torch.npu.config.allow_internal_format
inline std::atomic<bool> allows_tiled_formats = false;

namespace detail {
inline std::atomic<bool> has_format_labels = false;
}

// Nothing for a storage that has had none set.
std::optional<aclFormat> format_of(const c10::Storage& storage);
inline bool has_format_label(const c10::Storage& storage) {
  return detail::has_format_labels.load(std::memory_order_relaxed) && format_of(storage);
}
void set_format(const c10::Storage& storage, aclFormat format);

// The plain format that a tiled one stands for, or `format` itself.
aclFormat base_format(aclFormat format);

bool has_tiled_label(const at::Tensor& tensor);
inline bool is_tiled(const at::Tensor& tensor) {
  return detail::has_format_labels.load(std::memory_order_relaxed) && has_tiled_label(tensor);
}

// For a new tensor that a card makes in the format of `model`.
void inherit_format(const at::Tensor& tensor, const at::Tensor& model);

}  // namespace hostnpu::backend
