#include "torch/host/aliases.h"

#include <cstring>

#include "torch/client/status.h"
#include "torch/client/threads.h"
#include "torch/device/allocator.h"
#include "torch/host/sparse.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {
namespace {

using c10::DispatchKey;

// Keys that change what a tensor's bytes mean.
constexpr c10::DispatchKeySet kValueKeys({DispatchKey::Conjugate, DispatchKey::Negative,
                                          DispatchKey::ZeroTensor});

constexpr int64_t kBytesPerCopyTask = int64_t{1} << 18;

void copy_layout(const at::Tensor& to, const at::Tensor& from) {
  to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(),
                                                  from.storage_offset());
}

// A tensor like `model`, on `storage`.
at::Tensor rebuild(const at::Tensor& model, c10::Storage storage, DispatchKey backend) {
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), (model.key_set() & kValueKeys).add(backend), model.dtype());
  copy_layout(tensor, model);
  if (model.unsafeGetTensorImpl()->is_wrapped_number()) {
    tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  }
  return tensor;
}

}  // namespace

void Aliases::Positions::add(const void* key, size_t position) {
  if (first_.size() < kScanned) {
    first_.emplace_back(key, position);
  } else {
    rest_.emplace(key, position);
  }
}

std::optional<size_t> Aliases::Positions::find(const void* key) const {
  for (const auto& [known, position] : first_) {
    if (known == key) return position;
  }
  const auto found = rest_.find(key);
  return found == rest_.end() ? std::nullopt : std::optional(found->second);
}

c10::DataPtr Aliases::allocate(size_t bytes) {
  c10::DataPtr block = backend::allocate(bytes, device_);
  void* host = host_pointer(block.get(), bytes);
  grown_.push_back({std::move(block), host});
  return {host, c10::Device(c10::kCPU)};
}

void Aliases::copy_data(void* destination, const void* source, size_t bytes) const {
  default_copy_data(destination, source, bytes);
}

void Aliases::remember(at::Tensor device, at::Tensor host, int access) {
  positions_.add(device.unsafeGetTensorImpl(), tensors_.size());
  positions_.add(host.unsafeGetTensorImpl(), tensors_.size());
  tensors_.push_back({std::move(device), std::move(host), access});
}

void Aliases::remember(c10::Storage device, c10::Storage host) {
  positions_.add(device.unsafeGetStorageImpl(), storages_.size());
  positions_.add(host.unsafeGetStorageImpl(), storages_.size());
  storages_.push_back({std::move(device), std::move(host)});
}

c10::Storage Aliases::storage_to_host(const c10::Storage& storage, bool written) {
  // Asking for mutable data gives a copy-on-write storage its own memory, at a new address.
  const void* before = storage.data();
  const void* address = written ? storage.mutable_data() : before;
  const auto pointer = [&] {
    return c10::DataPtr(host_pointer(address, storage.nbytes()), c10::Device(c10::kCPU));
  };
  if (const auto position = positions_.find(storage.unsafeGetStorageImpl())) {
    const c10::Storage& host = storages_[*position].host;
    if (address != before) host.set_data_ptr_noswap(pointer());
    return host;
  }
  c10::Storage host(c10::Storage::use_byte_size_t(), storage.nbytes(), pointer(), this,
                    storage.resizable());
  remember(storage, host);
  return host;
}

c10::Storage Aliases::storage_to_device(const c10::Storage& storage) {
  if (const auto position = positions_.find(storage.unsafeGetStorageImpl())) {
    return storages_[*position].device;
  }
  // A tensor of symbolic zeros has a size but no memory.
  const auto* source = static_cast<const std::byte*>(storage.data());
  const size_t bytes = source == nullptr ? 0 : storage.nbytes();
  c10::DataPtr block = backend::allocate(bytes, device_);
  auto* destination = static_cast<std::byte*>(host_pointer(block.get(), bytes));
  parallel_for(static_cast<int64_t>(bytes), kBytesPerCopyTask, [&](int64_t begin, int64_t end) {
    std::memcpy(destination + begin, source + begin, end - begin);
  });
  c10::Storage device(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(block),
                      device_allocator(), /*resizable=*/true);
  remember(device, storage);
  return device;
}

at::Tensor Aliases::to_host(const at::Tensor& tensor, hostnpuAccess access) {
  if (!tensor.is_privateuseone()) return tensor;
  at::Tensor host;
  if (tensor.layout() == c10::kStrided) {
    check_within_storage(tensor);
    c10::Storage storage = storage_to_host(tensor.storage(), access != HOSTNPU_ACCESS_READ);
    if (!positions_.find(tensor.unsafeGetTensorImpl())) {
      host = rebuild(tensor, std::move(storage), DispatchKey::CPU);
    }
  } else {
    host = empty_sparse_like(tensor, c10::kCPU);
    assign_sparse(host, tensor, [&](const at::Tensor& part) { return to_host(part, access); });
  }
  if (const auto position = positions_.find(tensor.unsafeGetTensorImpl())) {
    tensors_[*position].access |= access;
    return tensors_[*position].host;
  }
  remember(tensor, host, access);
  return host;
}

void Aliases::write_back() {
  for (Block& block : grown_) {
    for (const auto& [device, host] : storages_) {
      if (host.data() != block.host || block.host == nullptr) continue;
      device.set_data_ptr_noswap(std::move(block.device));
      device.set_nbytes(host.nbytes());
      break;
    }
  }
  // By position, because the parts of a sparse tensor join the list.
  for (size_t position = 0, count = tensors_.size(); position < count; ++position) {
    if ((tensors_[position].access & HOSTNPU_ACCESS_WRITE) == 0) continue;
    const auto [device, host, access] = tensors_[position];
    if (device.layout() != c10::kStrided) {
      assign_sparse(device, host, [&](const at::Tensor& part) { return to_device(part); });
      continue;
    }
    if (c10::Storage storage = storage_to_device(host.storage());
        !storage.is_alias_of(device.storage())) {
      device.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
    }
    if (device.sizes() != host.sizes() || device.strides() != host.strides() ||
        device.storage_offset() != host.storage_offset()) {
      copy_layout(device, host);
    }
    device._set_conj(host.is_conj());
    device._set_neg(host.is_neg());
  }
}

at::Tensor Aliases::to_device(const at::Tensor& result) {
  if (const auto position = positions_.find(result.unsafeGetTensorImpl())) {
    return tensors_[*position].device;
  }
  TORCH_CHECK_NOT_IMPLEMENTED(!result.is_quantized() && !result.is_nested() && !result.is_mkldnn(),
                              "Quantized, nested and MKL-DNN tensors cannot be on an npu device.",
                              error_line(ErrorCode::Unsupported));
  at::Tensor device;
  if (result.layout() == c10::kStrided) {
    device = rebuild(result, storage_to_device(result.storage()), DispatchKey::PrivateUse1);
  } else {
    device = empty_sparse_like(result, c10::Device(c10::kPrivateUse1, device_));
    assign_sparse(device, result, [&](const at::Tensor& part) { return to_device(part); });
  }
  // A view of an argument writes nothing.
  const bool is_view = result.has_storage() && result.storage().allocator() == this;
  remember(device, result, is_view ? HOSTNPU_ACCESS_READ : HOSTNPU_ACCESS_WRITE);
  return device;
}

void Aliases::fix_sizes() {
  for (const auto& [device, host] : storages_) {
    host.unsafeGetStorageImpl()->set_resizable(false);
    host.unsafeGetStorageImpl()->set_allocator(nullptr);
  }
}

c10::SmallVector<hostnpuOperand, 6> Aliases::operands() const {
  c10::SmallVector<hostnpuOperand, 6> operands;
  for (const auto& [tensor, host, access] : tensors_) {
    if (tensor.layout() != c10::kStrided || tensor._is_zerotensor()) continue;
    operands.push_back(operand_of(tensor, static_cast<hostnpuAccess>(access)));
  }
  return operands;
}

}  // namespace hostnpu::backend
