#include "api/objects/host_route.h"

#include <dlfcn.h>

#include <atomic>

#include "base/libraries.h"
#include "ops/checks.h"

namespace hostnpu::api {
namespace {

using bridge::Argument;

// PyTorch's C++ interface changes with each minor version, so the file's name has that.
const bridge::HostModule* load_host_module() {
  void* const pytorch = loaded_library("libtorch_cpu.so");
  if (pytorch == nullptr) {
    ops::lacks("It runs on the host route, which needs PyTorch in the process.");
  }
  const auto abi = find_function<uint64_t()>(pytorch, "aoti_torch_abi_version");
  const uint64_t number = abi != nullptr ? abi() : 0;
  const std::string version = concat(number >> 56, '.', number >> 48 & 0xFF);
  const auto file = library_folder() / "../libexec" / concat("libhostnpu_torch_", version, ".so");
  void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    ops::lacks("It runs on the host route, but this hostnpu was not built for PyTorch ", version,
               ". Install hostnpu again beside that PyTorch (", dlerror(), ").");
  }
  return static_cast<const bridge::HostModule*>(dlsym(module, "hostnpu_host_module"));
}

Argument to_argument(const Scalar& scalar) {
  switch (scalar.category()) {
    case Category::Bool:
      return {scalar.integer() != 0};
    case Category::Integer:
      return {scalar.integer()};
    case Category::Complex:
      return {std::complex(scalar.real(), scalar.imag())};
    default:
      return {scalar.real()};
  }
}

Argument to_argument(const ops::Tensor& tensor, const ops::Parameter& parameter,
                     std::vector<bridge::HostTensor>& described, ops::TensorList& tensors) {
  described.push_back({parameter.name, static_cast<aclDataType>(tensor.dtype),
                       std::vector(tensor.shape.begin(), tensor.shape.end()),
                       std::vector(tensor.strides.begin(), tensor.strides.end()),
                       parameter.access != runtime::Access::Write,
                       parameter.access != runtime::Access::Read, parameter.optional});
  tensors.push_back(tensor);
  return {bridge::Slot{tensors.size() - 1}};
}

template <class Items, class Convert>
Argument to_list(const Items& items, const Convert& convert) {
  Argument::List list;
  for (const auto& item : items) list.push_back(convert(item));
  return {std::move(list)};
}

template <class OfTensor>
Argument to_argument(const Arguments& given, int index, const OfTensor& of_tensor) {
  const ops::Parameter& parameter = given.op().parameters[index];
  const auto of_scalar = [](const Scalar& scalar) { return to_argument(scalar); };
  switch (parameter.kind) {
    case ops::Kind::Tensor:
      return given.optional_tensor(index) ? of_tensor(given.tensor(index)) : Argument{};
    case ops::Kind::TensorList:
      return to_list(given.tensor_list(index), of_tensor);
    case ops::Kind::Scalar:
      return given.optional_scalar(index) ? of_scalar(given.scalar(index)) : Argument{};
    case ops::Kind::ScalarList:
      return to_list(given.scalar_list(index), of_scalar);
    case ops::Kind::IntArray:
      return to_list(given.int_array(index), [](int64_t value) { return Argument{value}; });
    case ops::Kind::FloatArray:
      return to_list(given.float_array(index), [](double value) { return Argument{value}; });
    case ops::Kind::BoolArray:
      return to_list(given.bool_array(index), [](bool value) { return Argument{value}; });
    case ops::Kind::String:
      return {std::string(given.string(index))};
    case ops::Kind::DType:
      return {static_cast<aclDataType>(given.dtype(index))};
    case ops::Kind::Integer:
      if (std::string_view(parameter.c_type) == "bool") return {given.integer(index) != 0};
      return {given.integer(index)};
    default:
      return {given.real(index)};
  }
}

}  // namespace

const bridge::HostModule& host_module() {
  static std::atomic<const bridge::HostModule*> module = nullptr;
  if (module == nullptr) module = load_host_module();
  return *module;
}

bool has_host_module() {
  try {
    host_module();
    return true;
  } catch (const Error&) {
    return false;
  }
}

ops::Plan plan_on_host(const Arguments& given) {
  Argument::List arguments;
  std::vector<bridge::HostTensor> described;
  ops::TensorList tensors;
  for (int index = 0; index < std::ssize(given.op().parameters); ++index) {
    arguments.push_back(to_argument(given, index, [&](const ops::Tensor& tensor) {
      return to_argument(tensor, given.op().parameters[index], described, tensors);
    }));
  }
  const auto call = host_module().prepare(given.op().name, std::move(arguments), described);

  ops::Plan plan;
  std::vector<std::shared_ptr<ops::ResultShape>> shapes(tensors.size());
  for (const size_t slot : call->resized_slots()) {
    if (!tensors[slot].is_contiguous()) ops::lacks(tensors[slot].name, " must be contiguous.");
    shapes[slot] = plan.resizes(tensors[slot]);
  }
  plan.then([call, tensors, shapes](const ops::Memory& memory) {
    std::vector<std::byte*> hosts;
    hosts.reserve(tensors.size());
    for (const ops::Tensor& tensor : tensors) hosts.push_back(memory(tensor).data);
    for (const auto& [slot, shape] : call->run(hosts)) shapes[slot]->set(Dims(shape));
  });
  // A program stores its results only once it has them all, unless it updates a tensor itself.
  const auto is_updated = [](const bridge::HostTensor& each) { return each.read && each.written; };
  if (std::ranges::none_of(described, is_updated)) plan.works_in_place();
  return plan;
}

}  // namespace hostnpu::api
