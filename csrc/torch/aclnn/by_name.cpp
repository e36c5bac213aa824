#include "torch/aclnn/by_name.h"

#include <memory>
#include <vector>

#include "torch/aclnn/native.h"
#include "torch/rules/answers.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/schema.h"
#include "torch/tensor/constant.h"

namespace hostnpu::backend {
namespace {

c10::DeviceIndex device_among(c10::ArrayRef<c10::IValue> arguments) {
  c10::DeviceIndex device = -1;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (tensor.is_privateuseone()) device = tensor.device().index();
    });
  }
  return device;
}

// A dtype is PyTorch's number, or torch_npu's, which is that of aclDataType with an offset.
int64_t acl_number(int64_t dtype) {
  constexpr int64_t kVendorOffset = 256;
  return dtype >= kVendorOffset ? dtype - kVendorOffset
                                : int64_t{to_acl(static_cast<c10::ScalarType>(dtype))};
}

// Owns the descriptors of one launch.
class Packer {
 public:
  explicit Packer(c10::DeviceIndex device) : device_(device) {}

  hostnpuArgument operator()(hostnpuParameterKind kind, bool written, const c10::IValue& value) {
    if (kind == HOSTNPU_PARAMETER_INTEGER) return {.integer = value.toInt()};
    if (kind == HOSTNPU_PARAMETER_REAL) return {.real = value.toDouble()};
    if (kind == HOSTNPU_PARAMETER_DTYPE) return {.integer = acl_number(value.toInt())};
    return {.pointer = value.isNone() ? nullptr : handle(kind, written, value)};
  }

 private:
  const void* handle(hostnpuParameterKind kind, bool written, const c10::IValue& value) {
    switch (kind) {
      case HOSTNPU_PARAMETER_TENSOR:
        return keep(on_device(value.toTensor()), written);
      case HOSTNPU_PARAMETER_TENSOR_LIST:
        return keep(at::TensorList(value.toTensorVector()), written);
      case HOSTNPU_PARAMETER_SCALAR:
        return keep(value.toScalar(), written);
      case HOSTNPU_PARAMETER_SCALAR_LIST:
        return keep(c10::ArrayRef(value.to<std::vector<c10::Scalar>>()), written);
      case HOSTNPU_PARAMETER_INT_ARRAY:
        return keep(c10::IntArrayRef(value.toDimVector()), written);
      case HOSTNPU_PARAMETER_FLOAT_ARRAY: {
        const std::vector<double> wide = value.toDoubleVector();
        return keep(c10::ArrayRef(std::vector<float>(wide.begin(), wide.end())), written);
      }
      case HOSTNPU_PARAMETER_BOOL_ARRAY: {
        const c10::List<bool> flags = value.toBoolList();
        return keep(c10::ArrayRef<bool>(c10::SmallVector<bool>(flags.begin(), flags.end())),
                    written);
      }
      default:
        return value.toStringRef().c_str();
    }
  }

  at::Tensor on_device(const at::Tensor& tensor) {
    return tensor.is_cpu() ? constants_.emplace_back(upload_constant(tensor, device_)) : tensor;
  }

  template <class Value>
  const void* keep(const Value& value, bool written) {
    using Owned = decltype(describer_(value, written));
    const std::shared_ptr<Owned> owned(new Owned(describer_(value, written)));
    descriptors_.push_back(owned);
    return *owned;
  }

  c10::DeviceIndex device_;
  detail::Describer describer_;
  std::vector<at::Tensor> constants_;
  std::vector<std::shared_ptr<void>> descriptors_;
};

// For an operator whose row has its arguments, and then a result like the first.
void answer_as_its_row(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  torch::jit::Stack arguments = torch::jit::pop(stack, op.schema().arguments().size());
  const at::Tensor out = arguments[0].toTensor().new_empty(arguments[0].toTensor().sizes());
  arguments.emplace_back(out);
  launch_row(*row_of_aten(base_name(op.operator_name())), arguments);
  stack.emplace_back(out);
}

const Registration kRowAnswer([] { register_answer("as_its_row", answer_as_its_row); });

void pack_and_launch(const Row& row, c10::ArrayRef<c10::IValue> arguments) {
  const c10::DeviceIndex device = device_among(arguments);
  Packer pack(device);
  c10::SmallVector<hostnpuArgument, 16> packed;
  for (size_t index = 0; index < arguments.size(); ++index) {
    packed.push_back(pack(row.kinds.at(index), row.parameters[index].writes, arguments[index]));
  }
  detail::Planned planned;
  hostnpuTolerateLimits(true);
  planned.status = hostnpuGetWorkspaceSizeByName(row.name, packed.data(), packed.size(),
                                                 &planned.workspace_size, &planned.executor);
  hostnpuTolerateLimits(false);
  detail::run(row.name, planned, hostnpuLaunchExecutor, device);
}

}  // namespace

void launch_row(const Row& row, c10::ArrayRef<c10::IValue> arguments) {
  try {
    if (is_watched()) return pack_and_launch(row, arguments);
    Results none;
    repeat_or_run(&row, arguments, none, [&] { pack_and_launch(row, arguments); });
  } catch (const NotNative& gap) {
    C10_THROW_ERROR(NotImplementedError, gap.msg());
  }
}

}  // namespace hostnpu::backend
