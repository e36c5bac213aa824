// Shows device tensors to a CPU kernel, and brings what the kernel did back to the device.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Allocator.h>
#include <c10/util/SmallVector.h>

#include <unordered_map>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// Serves one call. Tensors that share a storage on the device share one on the host, which keeps
// PyTorch's checks for overlap working.
//
// It is also the allocator of those storages, so that a kernel that resizes an argument gets device
// memory, within the capacity and with nothing to copy afterwards.
class Aliases final : private c10::Allocator {
 public:
  explicit Aliases(c10::DeviceIndex device) : device_(device) {}

  // A CPU tensor on the memory of `tensor`. One that is not on the device is returned as it is.
  at::Tensor to_host(const at::Tensor& tensor, hostnpuAccess access);

  // Gives the written arguments the memory and the layout that the kernel left their aliases with.
  void write_back();

  // The argument that `result` stands for, or a view of one, or else a copy in a new device block.
  at::Tensor to_device(const at::Tensor& result);

  // For aliases that outlive this object, which then can no longer give them memory.
  void fix_sizes();

  // The strided arguments and results, which point into tensors that this object keeps alive.
  c10::SmallVector<hostnpuOperand, 6> operands() const;

 private:
  struct TensorPair {
    at::Tensor device;
    at::Tensor host;
    int access;
  };
  struct StoragePair {
    c10::Storage device;
    c10::Storage host;
  };
  struct Block {
    c10::DataPtr device;
    void* host;
  };

  // Finds a pair by the address of either side. Hashes only once a scan would be slow, as with the
  // thousands of tensors of a fused optimiser.
  class Positions {
   public:
    void add(const void* key, size_t position);
    std::optional<size_t> find(const void* key) const;

   private:
    static constexpr size_t kScanned = 24;
    c10::SmallVector<std::pair<const void*, size_t>, kScanned> first_;
    std::unordered_map<const void*, size_t> rest_;
  };

  c10::DataPtr allocate(size_t bytes) override;
  void copy_data(void* destination, const void* source, size_t bytes) const override;

  void remember(at::Tensor device, at::Tensor host, int access);
  void remember(c10::Storage device, c10::Storage host);
  c10::Storage storage_to_host(const c10::Storage& storage, bool written);
  c10::Storage storage_to_device(const c10::Storage& storage);

  c10::DeviceIndex device_;
  c10::SmallVector<TensorPair, 6> tensors_;
  c10::SmallVector<StoragePair, 6> storages_;
  c10::SmallVector<Block, 1> grown_;
  Positions positions_;
};

}  // namespace hostnpu::backend
