// Gives older PyTorch releases the interface of the newest. Each shim says when it can go.
#pragma once

#include <ATen/TensorMeta.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/headeronly/version.h>

#include <vector>

#define HOSTNPU_TORCH_BEFORE(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR < (major) * 100 + (minor))

// Remove this when we drop PyTorch 2.11, the last release whose profiler takes no events from an
// outside backend.
#define HOSTNPU_TORCH_PROFILES_DEVICES !HOSTNPU_TORCH_BEFORE(2, 12)

// Declared, since c10d's headers are slow to build.
namespace c10d {
class Work;
struct AllgatherOptions;
struct AllToAllOptions;
struct GatherOptions;
struct ReduceScatterOptions;
}  // namespace c10d

namespace hostnpu::backend::compat {

// Remove this when we drop PyTorch 2.15, the last release that lacks waitStream. The others came
// earlier.
#if HOSTNPU_TORCH_BEFORE(2, 16)
class GuardBase : public c10::impl::DeviceGuardImplInterface {
 public:
  virtual void* getStreamNativeHandle(c10::Stream stream) const = 0;
  virtual void waitStream(const c10::Stream& waiter, const c10::Stream& source) const = 0;
  virtual bool isStreamCapturing(const c10::Stream& stream) const = 0;
  virtual uint64_t getStreamCaptureId(const c10::Stream& stream) const = 0;
};
#else
using GuardBase = c10::impl::DeviceGuardImplInterface;
#endif

// Remove this when we drop PyTorch 2.12, the last release in which outputs have named axes. We drop
// the names.
#if HOSTNPU_TORCH_BEFORE(2, 13)
template <class Meta>
class MetaBase : public Meta {
 public:
  virtual void set_output_strided(int64_t index, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                                  at::TensorOptions options) = 0;

  virtual void set_output_raw_strided(int64_t index, c10::IntArrayRef sizes,
                                      c10::IntArrayRef strides, at::TensorOptions options) {
    Meta::set_output_raw_strided(index, sizes, strides, options, {});
  }

 private:
  void set_output_strided(int64_t index, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                          at::TensorOptions options, at::DimnameList /*names*/) final {
    set_output_strided(index, sizes, strides, options);
  }

  void set_output_raw_strided(int64_t index, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                              at::TensorOptions options, at::DimnameList /*names*/) final {
    set_output_raw_strided(index, sizes, strides, options);
  }
};
#else
template <class Meta>
using MetaBase = Meta;
#endif

// Remove this when we drop PyTorch 2.13, the last release in which these collectives have only
// their former names.
#if HOSTNPU_TORCH_BEFORE(2, 14)
template <class Backend>
class BackendBase : public Backend {
 public:
  using Handle = c10::intrusive_ptr<c10d::Work>;
  using Tensor = at::Tensor;
  using Tensors = std::vector<Tensor>;
  using Rows = std::vector<int64_t>;

  using Backend::Backend;

  virtual Handle all_gather_single(Tensor&, Tensor&, const c10d::AllgatherOptions&) = 0;
  virtual Handle all_gather_single_coalesced(Tensors&, Tensors&, const c10d::AllgatherOptions&) = 0;
  virtual Handle gather_single(Tensor&, Tensor&, const c10d::GatherOptions&) = 0;
  virtual Handle reduce_scatter_single(Tensor&, Tensor&, const c10d::ReduceScatterOptions&) = 0;
  virtual Handle reduce_scatter_single_coalesced(Tensors&, Tensors&,
                                                 const c10d::ReduceScatterOptions&) = 0;
  virtual Handle all_to_all_single(Tensor&, Tensor&, Rows&, Rows&,
                                   const c10d::AllToAllOptions&) = 0;

  Handle _allgather_base(Tensor& output, Tensor& input,
                         const c10d::AllgatherOptions& options) final {
    return all_gather_single(output, input, options);
  }

  Handle allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::AllgatherOptions& options) final {
    return all_gather_single_coalesced(outputs, inputs, options);
  }

  Handle _reduce_scatter_base(Tensor& output, Tensor& input,
                              const c10d::ReduceScatterOptions& options) final {
    return reduce_scatter_single(output, input, options);
  }

  Handle reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::ReduceScatterOptions& options) final {
    return reduce_scatter_single_coalesced(outputs, inputs, options);
  }

  Handle alltoall_base(Tensor& output, Tensor& input, Rows& output_rows, Rows& input_rows,
                       const c10d::AllToAllOptions& options) final {
    return all_to_all_single(output, input, output_rows, input_rows, options);
  }
};
#else
template <class Backend>
using BackendBase = Backend;
#endif

}  // namespace hostnpu::backend::compat

// Remove this when we drop PyTorch 2.12, the last release that has this type only under NCCL's
// name.
#if HOSTNPU_TORCH_BEFORE(2, 13)
namespace c10d {
struct NCCLPreMulSumSupplement;
using PreMulSumSupplement = NCCLPreMulSumSupplement;
}  // namespace c10d
#endif

// Remove this when we drop PyTorch 2.11, the last release that makes these checks only inside
// setStrided.
#if HOSTNPU_TORCH_BEFORE(2, 12)
namespace at::native {
inline void checkAsStridedArgs(IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  TORCH_CHECK(sizes.size() == strides.size(), "mismatch in length of strides and shape");
  for (const int64_t stride : strides) {
    TORCH_CHECK(stride >= 0, "Negative strides are not supported, got strides: ", strides);
  }
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
}
}  // namespace at::native
#endif
