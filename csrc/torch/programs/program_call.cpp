#include "torch/programs/program_call.h"

#include <ATen/ThreadLocalState.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <c10/util/accumulate.h>
#include <c10/util/overloaded.h>

#include <future>
#include <mutex>
#include <unordered_set>

#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/programs/evaluate.h"

namespace hostnpu::programs {
namespace {

using bridge::Argument;
using bridge::Slot;

// A larger call is not rehearsed, so what is wrong with it shows as a fault of the stream.
constexpr int64_t kMaxRehearsedElements = int64_t{1} << 22;
constexpr size_t kMaxSignatures = 20'000;

class Silence final : public c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// The thread may be under autocast, inference mode or a dispatch mode, and a card gives no
// warnings.
template <class Body>
auto in_plain_pytorch(Status failure, const Body& body) {
  static const auto& plain =
      *std::async(std::launch::async, [] { return new at::ThreadLocalState; }).get();
  const at::ThreadLocalStateGuard state(plain);
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard warnings(&silence);
  try {
    return body();
  } catch (const c10::NotImplementedError& error) {
    throw Error(Status::NotImplemented, backend::message_of(error));
  } catch (const std::exception& error) {
    throw Error(failure, backend::message_of(error));
  }
}

c10::ScalarType to_torch(aclDataType dtype) {
  const std::optional<c10::ScalarType> found = backend::from_acl(dtype);
  TORCH_CHECK_NOT_IMPLEMENTED(found, "PyTorch has no dtype numbered ", dtype, '.');
  return *found;
}

bool is_new(std::string signature, bool remember) {
  static auto& known = *new std::unordered_set<std::string>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!remember) return !known.contains(signature);
  if (known.size() == kMaxSignatures) known.clear();
  return known.insert(std::move(signature)).second;
}

void append_bytes(std::string& text, int64_t number) {
  text.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// Real numbers are left out, as a learning rate is another at each step.
void append_signature(std::string& text, const Argument& argument) {
  text += static_cast<char>(argument.value.index());
  std::visit(c10::overloaded(
                 [&](const Argument::List& items) {
                   append_bytes(text, std::ssize(items));
                   for (const Argument& item : items) append_signature(text, item);
                 },
                 [&](const std::string& letters) { text += letters; },
                 [&]<class T>(const T& other) {
                   if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
                     append_bytes(text, other);
                 }),
             argument.value);
}

std::vector<int64_t> without_ones(c10::IntArrayRef shape) {
  std::vector<int64_t> sizes = shape.vec();
  std::erase(sizes, 1);
  return sizes;
}

}  // namespace

std::string ProgramCall::signature() const {
  std::string text(program_.name);
  for (size_t index = 0; index < arguments_.size(); ++index) {
    if ((program_.seeds >> index & 1) == 0) append_signature(text, arguments_[index]);
  }
  for (const bridge::HostTensor& tensor : tensors_) {
    text += {static_cast<char>(tensor.dtype), static_cast<char>(tensor.shape.size())};
    for (const int64_t size : tensor.shape) append_bytes(text, size);
  }
  return text;
}

void ProgramCall::rehearse() const {
  int64_t elements = 0;
  for (const bridge::HostTensor& tensor : tensors_) {
    elements += c10::multiply_integers(tensor.shape);
    if (elements > kMaxRehearsedElements) return;
  }
  std::string kind = signature();
  if (!is_new(kind, /*remember=*/false)) return;

  const auto failure_with = [&](int value) -> std::optional<Error> {
    try {
      in_plain_pytorch(Status::InvalidArgument, [&] {
        Tensors filled;
        for (const bridge::HostTensor& tensor : tensors_) {
          filled.push_back(at::full(tensor.shape, value, to_torch(tensor.dtype)));
        }
        run_on(filled);
      });
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  };
  if (const std::optional<Error> with_zeros = failure_with(0)) {
    const std::optional<Error> with_ones = failure_with(1);
    if (with_ones && std::string_view(with_ones->what()) == with_zeros->what()) {
      throw Error(*with_ones);
    }
  }
  is_new(std::move(kind), /*remember=*/true);
}

std::vector<size_t> ProgramCall::resized_slots() const {
  std::vector<size_t> slots;
  for (size_t index = 0; index < arguments_.size(); ++index) {
    const Slot* const slot = std::get_if<Slot>(&arguments_[index].value);
    if (slot == nullptr || (program_.resizes >> index & 1) == 0) continue;
    const bridge::HostTensor& output = tensors_[slot->index];
    if (!output.optional || output.shape != std::vector<int64_t>{0}) slots.push_back(slot->index);
  }
  return slots;
}

std::vector<bridge::Resize> ProgramCall::run(std::span<std::byte* const> hosts) const {
  return in_plain_pytorch(Status::KernelFault, [&] {
    Tensors views;
    for (const bridge::HostTensor& tensor : tensors_) {
      std::byte* const data = hosts[views.size()];
      const c10::ScalarType dtype = to_torch(tensor.dtype);
      views.push_back(data != nullptr ? at::from_blob(data, tensor.shape, tensor.strides, dtype)
                                      : at::empty(tensor.shape, dtype));
    }
    return run_on(views);
  });
}

std::vector<bridge::Resize> ProgramCall::run_on(const Tensors& tensors) const {
  Values parameters;
  for (const Argument& argument : arguments_) parameters.push_back(load(argument, tensors));
  evaluate(program_, parameters);

  const std::vector<size_t> resized = resized_slots();
  std::vector<bridge::Resize> resizes;
  const auto finish = [&](const Argument& argument, const Value& result) {
    const Slot* const slot = std::get_if<Slot>(&argument.value);
    if (slot == nullptr || !tensors_[slot->index].written) return;
    at::Tensor output = tensors[slot->index];
    if (std::ranges::count(resized, slot->index) > 0) {
      const c10::IntArrayRef shape = result.toTensor().sizes();
      const int64_t count = c10::multiply_integers(shape);
      TORCH_CHECK(count <= output.numel(), tensors_[slot->index].name, " has shape ",
                  output.sizes(), ", which is too small for the result.");
      output = output.view(-1).narrow(0, 0, count).view(shape);
      resizes.push_back({slot->index, shape.vec()});
    }
    store(result, slot->index, output);
  };
  for (size_t index = 0; index < arguments_.size(); ++index) {
    const auto* const items = std::get_if<Argument::List>(&arguments_[index].value);
    if (items == nullptr) {
      finish(arguments_[index], parameters[index]);
      continue;
    }
    const c10::ArrayRef<Value> results = parameters[index].toListRef();
    TORCH_CHECK(results.size() == items->size(), "A list has ", items->size(),
                " entries, but must have ", results.size(), '.');
    for (size_t item = 0; item < results.size(); ++item) finish((*items)[item], results[item]);
  }
  return resizes;
}

// Half types compute in float32, and are rounded once, when they are stored.
Value ProgramCall::load(const Argument& argument, const Tensors& tensors) const {
  return std::visit(
      c10::overloaded(
          [](std::monostate) { return Value(); },
          [](aclDataType dtype) { return Value(to_torch(dtype)); },
          [](std::complex<double> number) { return Value(c10::complex<double>(number)); },
          [&](Slot slot) {
            const at::Tensor& tensor = tensors[slot.index];
            const bool widens = tensors_[slot.index].read && !program_.moves &&
                                c10::isReducedFloatingType(tensor.scalar_type());
            return Value(widens ? tensor.to(c10::kFloat) : tensor);
          },
          [&](const Argument::List& items) {
            Values values;
            for (const Argument& item : items) values.push_back(load(item, tensors));
            return list_of(values);
          },
          [](const auto& other) { return Value(other); }),
      argument.value);
}

void ProgramCall::store(const Value& result, size_t slot, const at::Tensor& output) const {
  const bridge::HostTensor& described = tensors_[slot];
  if (described.optional && output.numel() == 0) return;
  if (result.isNone() || !result.toTensor().defined() || result.toTensor().is_same(output)) return;
  const at::Tensor& values = result.toTensor();
  if (values.numel() == 0 && output.numel() == 0) return;
  // The vendor's adapter and PyTorch often differ in the axes of size 1.
  TORCH_CHECK(without_ones(values.sizes()) == without_ones(output.sizes()), described.name,
              " has shape ", output.sizes(), ", but must have shape ", values.sizes(), '.');
  TORCH_CHECK(c10::canCast(values.scalar_type(), output.scalar_type()), "A result of dtype ",
              values.scalar_type(), " cannot be stored in ", described.name, ", whose dtype is ",
              output.scalar_type(), '.');
  output.copy_(values.detach().reshape(output.sizes()));
}

}  // namespace hostnpu::programs
