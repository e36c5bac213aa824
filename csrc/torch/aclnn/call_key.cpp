#include "torch/aclnn/call_key.h"

#include <ATen/core/Tensor.h>
#include <c10/core/DefaultDtype.h>

#include <bit>

#include "torch/device/numerics.h"
#include "torch/rules/formats.h"
#include "torch/rules/modes.h"
#include "torch/tensor/uninitialized.h"

namespace hostnpu::backend {
namespace {

enum class Tag : uint8_t { None, Bool, Int, Double, Complex, Text, Device, List, Tensor, Number };

// With any other key, the bytes or the layout mean something else.
constexpr c10::DispatchKeySet kOrdinaryKeys =
    c10::DispatchKeySet({c10::DispatchKey::CPU, c10::DispatchKey::PrivateUse1,
                         c10::DispatchKey::AutogradFunctionality,
                         c10::DispatchKey::ADInplaceOrView}) |
    c10::autocast_dispatch_keyset;

// The first item is the lowest byte.
template <class... Bytes>
uint64_t packed(Bytes... bytes) {
  uint64_t word = 0;
  int shift = 0;
  ((word |= uint64_t{static_cast<uint8_t>(bytes)} << std::exchange(shift, shift + 8)), ...);
  return word;
}

}  // namespace

DescribedCall::DescribedCall(const void* identity, c10::ArrayRef<c10::IValue> arguments) {
  const NumericSwitches& switches = numeric_switches;
  key.add_address(identity);
  key.add(packed(switches.matmul_hf32.load(), switches.conv_hf32.load(),
                 switches.allows_float16.load(), switches.compatible.load(), saturates(),
                 c10::get_default_dtype_as_scalartype(), InsideKernel::active(),
                 ContiguousResults::active()));
  key.add(switches.cube_math_type);
  for (const c10::IValue& argument : arguments) add(argument);
  if (tensors.empty() || marks_uninitialized()) key.give_up();
}

void DescribedCall::add(const c10::IValue& value) {
  const auto add_word = [&](Tag tag, uint64_t word) {
    key.add(packed(tag));
    key.add(word);
  };
  if (value.isTensor()) return add(value.toTensor());
  if (value.isInt()) return add_word(Tag::Int, value.toInt());
  if (value.isNone()) return key.add(packed(Tag::None));
  if (value.isBool()) return key.add(packed(Tag::Bool, value.toBool()));
  if (value.isDouble()) return add_word(Tag::Double, std::bit_cast<uint64_t>(value.toDouble()));
  if (value.isList()) {
    const c10::ArrayRef<c10::IValue> items = value.toListRef();
    add_word(Tag::List, items.size());
    for (size_t index = 0; index < items.size() && key.is_complete(); ++index) add(items[index]);
  } else if (value.isString()) {
    key.add(packed(Tag::Text));
    key.add_bytes(value.toStringRef().data(), value.toStringRef().size());
  } else if (value.isDevice() && value.toDevice().has_index()) {
    key.add(packed(Tag::Device, value.toDevice().type(), value.toDevice().index()));
  } else if (value.isComplexDouble()) {
    add_word(Tag::Complex, std::bit_cast<uint64_t>(value.toComplexDouble().real()));
    key.add(std::bit_cast<uint64_t>(value.toComplexDouble().imag()));
  } else {
    key.give_up();
  }
}

void DescribedCall::add(const at::Tensor& tensor) {
  if (!tensor.defined()) return key.add(packed(Tag::None, 1));
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if ((impl.key_set().raw_repr() & ~kOrdinaryKeys.raw_repr()) != 0 ||
      impl.has_symbolic_sizes_strides() || !impl.unsafe_storage()) {
    return key.give_up();
  }
  if (impl.is_cpu()) {  // Python's numbers come as these, and kernels read them.
    if (impl.dim() != 0) return key.give_up();
    key.add(packed(Tag::Number, tensor.scalar_type(), impl.is_wrapped_number()));
    return key.add_bytes(tensor.const_data_ptr(), impl.itemsize());
  }
  if (has_format_label(impl.unsafe_storage())) return key.give_up();

  const c10::IntArrayRef sizes = impl.sizes();
  key.add(packed(Tag::Tensor, tensor.scalar_type(), tensor.get_device(), impl.is_wrapped_number(),
                 tensor.is_inference()) |
          sizes.size() << 40);
  for (const int64_t size : sizes) key.add(size);
  for (const int64_t stride : impl.strides()) key.add(stride);
  // Kernels check for overlap, so the key says how tensors of one storage lie to each other.
  uint64_t sharers = 0;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const c10::TensorImpl& earlier = *tensors[index]->unsafeGetTensorImpl();
    if (earlier.unsafe_storage().unsafeGetStorageImpl() !=
        impl.unsafe_storage().unsafeGetStorageImpl()) {
      continue;
    }
    key.add(2 * index + (&earlier == &impl ? 1 : 0));
    key.add(byte_offset(impl) - byte_offset(earlier));
    ++sharers;
  }
  key.add(~sharers);  // Unlike any index, so it ends the pairs.
  tensors.push_back(&tensor);
}

}  // namespace hostnpu::backend
