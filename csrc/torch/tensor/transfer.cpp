// Copies between the host and a device, and between devices. None of this is a launch, unless a
// dtype changes where a card would change it on the device.
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/copy_native.h>
#include <torch/library.h>

#include <array>

#include "hostnpu/dry.h"
#include "torch/aclnn/copy.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/client/task.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"
#include "torch/device/options.h"
#include "torch/device/pinned_allocator.h"
#include "torch/device/streams.h"
#include "torch/device/sync_debug.h"
#include "torch/rules/modes.h"
#include "torch/tensor/extent.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

c10::DeviceIndex index_of(const at::Tensor& tensor) { return tensor.device().index(); }

// A dtype that every copy supports, with the same width.
c10::ScalarType raw_type(const at::Tensor& tensor) {
  switch (tensor.itemsize()) {
    case 1:
      return c10::kByte;
    case 2:
      return c10::kShort;
    case 4:
      return c10::kInt;
    case 8:
      return c10::kLong;
    default:
      return c10::kComplexDouble;
  }
}

// Whether the C API has no dtype for it, or counts its elements otherwise.
bool bits_differ(const at::Tensor& tensor) {
  return to_acl(tensor.scalar_type()) == ACL_DT_UNDEFINED ||
         tensor.scalar_type() == c10::kFloat4_e2m1fn_x2;
}

bool same_encoding(const at::Tensor& a, const at::Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.is_conj() == b.is_conj() &&
         a.is_neg() == b.is_neg();
}

// Whether copying the bytes as one run copies the values.
bool same_bytes(const at::Tensor& a, const at::Tensor& b) {
  if (!same_encoding(a, b) || !a.is_non_overlapping_and_dense()) return false;
  return a.strides() == b.strides() || (a.is_contiguous() && b.is_contiguous());
}

void copy_bytes(const at::Tensor& destination, const at::Tensor& source, aclrtStream stream) {
  check(hostnpuMemcpyAsync(destination.mutable_data_ptr(), source.const_data_ptr(),
                           destination.nbytes(), to_acl(source.scalar_type()), stream),
        "aclrtMemcpyAsync");
}

// A tensor on `device` for which `same_bytes(it, like)` holds. `like` must be dense.
at::Tensor mirror(const at::Tensor& like, c10::DeviceIndex device) {
  at::Tensor result = empty_strided(like.sizes(), like.strides(), like.scalar_type(), device);
  result._set_conj(like.is_conj());
  result._set_neg(like.is_neg());
  return result;
}

// A CPU tensor with the layout of `like`, which does not own `data`.
at::Tensor cpu_alias(void* data, const at::Tensor& like, c10::ScalarType dtype) {
  c10::Storage storage(c10::Storage::use_byte_size_t(), extent(like), {data, c10::kCPU});
  at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU),
      c10::scalarTypeToTypeMeta(dtype));
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides());
  return alias;
}

// For a copy between the host and `resident`. False if it has to be done.
bool skip_in_dry_run(const at::Tensor& destination, const hostnpuOperand& resident,
                     aclrtStream stream) {
  hostnpuKnowledge knowledge = HOSTNPU_VALUES_KNOWN;
  check(hostnpuForesee(&resident, 1, &knowledge), "hostnpuForesee");
  if (knowledge != HOSTNPU_VALUES_KNOWN && destination.is_cpu()) hostnpuReportPlaceholder();
  if (knowledge != HOSTNPU_VALUES_UNKNOWN) return false;
  submit_task(nullptr, {resident}, [](const hostnpuTaskRun& /*run*/) {}, stream);
  if (!destination.is_cpu()) return true;
  if (destination.is_non_overlapping_and_dense()) {
    // Unlike the CPU's kernel, this commits no memory in a dry run.
    const size_t bytes = destination.nbytes();
    check(aclrtMemset(destination.mutable_data_ptr(), bytes, 0, bytes), "aclrtMemset");
  } else {
    destination.zero_();
  }
  return true;
}

// Copies with the CPU's kernel, in the stream's order. Device tensors are on the stream's device.
void copy_through_host(const at::Tensor& destination, const at::Tensor& source,
                       aclrtStream stream) {
  const bool raw = same_encoding(destination, source);
  c10::SmallVector<hostnpuOperand, 2> operands;
  const auto open = [&](const at::Tensor& tensor, hostnpuAccess access) {
    hostnpuOperand operand = operand_of(tensor, access);
    void* data = const_cast<void*>(operand.address);
    if (!tensor.is_cpu()) {
      if (bits_differ(tensor)) operand.dtype = to_acl(raw_type(tensor));
      operands.push_back(operand);
      data = host_pointer(operand.address, operand.bytes);
    }
    if (raw) return cpu_alias(data, tensor, raw_type(tensor));
    at::Tensor alias = cpu_alias(data, tensor, tensor.scalar_type());
    alias._set_conj(tensor.is_conj());
    alias._set_neg(tensor.is_neg());
    return alias;
  };
  auto copy = [to = open(destination, HOSTNPU_ACCESS_WRITE),
               from = open(source, HOSTNPU_ACCESS_READ)](const hostnpuTaskRun& /*run*/) mutable {
    at::native::copy_(to, from);
  };
  if (!destination.is_cpu() && !source.is_cpu()) {
    submit_task(nullptr, operands, std::move(copy), stream);
    return;
  }
  // The program may use its CPU tensor as soon as this returns.
  await_turn(operands, stream);
  if (options().dry && skip_in_dry_run(destination, operands.front(), stream)) return;
  check(hostnpuDeclareHostLaunch(nullptr, operands.data(), operands.size(), stream),
        "hostnpuDeclareHostLaunch");
  copy({});
}

// Within a device. Only a change of dtype is an operator.
void rearrange(const at::Tensor& destination, const at::Tensor& source) {
  if (destination.scalar_type() != source.scalar_type()) {
    copy_on_device(destination, source);
  } else {
    copy_through_host(destination, source, current_stream(index_of(destination)));
  }
}

// Whether a non-blocking transfer leaves the conversion from or to `dtype` to the CPU.
bool converts_on_host(c10::ScalarType dtype) {
  if (to_acl(dtype) == ACL_DT_UNDEFINED) return true;
  const bool low =
      dtype == c10::kComplexHalf || dtype == c10::kFloat4_e2m1fn_x2 || c10::isFloat8Type(dtype);
  return low && chip_traits().convertsLowPrecisionOnHost;
}

// A blocking transfer ends with a wait, and that is the one that the program is told of.
void drain_before_copy(aclrtStream stream) {
  check(hostnpuSynchronizeUncounted(stream), "aclrtSynchronizeStream");
}

void transfer_with_host(const at::Tensor& destination, const at::Tensor& source,
                        bool non_blocking) {
  const bool upload = source.is_cpu();
  const at::Tensor& host = upload ? source : destination;
  const at::Tensor& resident = upload ? destination : source;
  const c10::DeviceIndex device = index_of(resident);
  aclrtStream stream = current_stream(device);

  const bool converts = host.scalar_type() != resident.scalar_type();
  const bool on_host = converts && (!non_blocking || converts_on_host(host.scalar_type()) ||
                                    converts_on_host(resident.scalar_type()));
  // Whatever needs the CPU's help makes the host wait.
  const bool asynchronous = non_blocking && !on_host && host.is_non_overlapping_and_dense() &&
                            is_pinned(host.const_data_ptr());

  if (same_bytes(destination, source) && !asynchronous && is_pinned(host.const_data_ptr())) {
    // As on a card. A copy on the stream would have the race checker watch the pinned side.
    drain_before_copy(stream);
    check(hostnpuMemcpy(destination.mutable_data_ptr(), source.const_data_ptr(),
                        destination.nbytes(), to_acl(source.scalar_type())),
          "aclrtMemcpy");
  } else if (same_bytes(destination, source)) {
    copy_bytes(destination, source, stream);
  } else if (asynchronous || (converts && !on_host)) {
    const at::Tensor staged = host.is_non_overlapping_and_dense()
                                  ? mirror(host, device)
                                  : empty(host.sizes(), host.scalar_type(), device);
    if (!upload) rearrange(staged, source);
    transfer_with_host(upload ? staged : destination, upload ? source : staged, non_blocking);
    if (upload) rearrange(destination, staged);
    return;
  } else {
    drain_before_copy(stream);  // The host tensor may be part of an earlier transfer.
    copy_through_host(destination, source, stream);
  }

  if (asynchronous) {
    record_pinned_use(host.const_data_ptr(), current_torch_stream(device));
    finish_launch(stream, "aclrtMemcpyAsync");
  } else if (non_blocking) {
    synchronize(stream);
  } else {
    synchronize_unseen(stream);
  }
}

// Runs on the source's stream, which meets the destination's before and after. The host goes on.
void transfer_between_devices(const at::Tensor& destination, const at::Tensor& source) {
  if (!destination.is_non_overlapping_and_dense()) {
    const at::Tensor staged =
        empty(destination.sizes(), destination.scalar_type(), index_of(destination));
    transfer_between_devices(staged, source);
    rearrange(destination, staged);
    return;
  }
  at::Tensor sent = source;
  if (!same_bytes(destination, source)) {
    sent = mirror(destination, index_of(source));
    rearrange(sent, source);
  }
  const c10::Stream from = current_torch_stream(index_of(source));
  const c10::Stream to = current_torch_stream(index_of(destination));
  wait_stream(from, to);
  aclrtStream stream = acl_stream(from);
  check(aclrtDeviceEnablePeerAccess(index_of(destination), 0), "aclrtDeviceEnablePeerAccess");
  copy_bytes(destination, sent, stream);
  finish_launch(stream, "aclrtMemcpyAsync");
  wait_stream(to, from);
}

void copy_within_device(const at::Tensor& destination, const at::Tensor& source) {
  check_copy_rank(destination, source);
  copy_on_device(destination, source);
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
  if (source.device() == destination.device()) {
    copy_within_device(destination, source);
    return destination;
  }
  for (const at::Tensor* tensor : {&source, &destination}) {
    TORCH_CHECK(tensor->is_cpu() || tensor->is_privateuseone(), "Cannot copy from ",
                source.device(), " to ", destination.device(), "; go through the CPU");
  }
  at::assert_no_internal_overlap(destination);
  const at::Tensor expanded =
      source.sizes() == destination.sizes() ? source : source.expand(destination.sizes());
  if (destination.numel() == 0) return destination;
  check_within_storage(source);
  check_within_storage(destination);

  if (source.is_cpu() || destination.is_cpu()) {
    transfer_with_host(destination, expanded, non_blocking);
  } else {
    transfer_between_devices(destination, expanded);
  }
  return destination;
}

// PyTorch's kernel would reach `copy_from` through the dispatcher again.
at::Tensor& copy_kernel(at::Tensor& self, const at::Tensor& source, bool non_blocking) {
  if (self.device() != source.device() || self.is_alias_of(source) || source._is_zerotensor() ||
      self._is_zerotensor()) {
    return at::native::copy_(self, source, non_blocking);
  }
  copy_within_device(self, source);
  return self;
}

c10::Scalar local_scalar_dense(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  check_within_storage(self);
  alignas(c10::complex<double>) std::array<std::byte, sizeof(c10::complex<double>)> value{};
  aclrtStream stream = current_stream(index_of(self));
  check(aclrtMemcpyAsync(value.data(), value.size(), self.const_data_ptr(), self.itemsize(),
                         ACL_MEMCPY_DEVICE_TO_HOST, stream),
        "aclrtMemcpyAsync");
  synchronize(stream);
  return at::native::_local_scalar_dense_cpu(cpu_alias(value.data(), self, self.scalar_type()));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("copy_", TORCH_FN(copy_kernel));
  library.impl("_copy_from", TORCH_FN(copy_from));
  library.impl("_local_scalar_dense", TORCH_FN(local_scalar_dense));
}

// The fallbacks of these keys resolve their bit with a copy, which would come back here for ever.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace hostnpu::backend
