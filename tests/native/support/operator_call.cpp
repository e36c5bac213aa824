#include "support/operator_call.h"

#include <algorithm>
#include <ostream>
#include <sstream>

#include "support/samples.h"

namespace hostnpu::test {
namespace {

using Kind = Argument::Kind;

DType choose_dtype(const hostnpuParameter& parameter, DType wanted) {
  for (const DType dtype : {wanted, DType::Float, DType::Int64, DType::Int32, DType::UInt8,
                            DType::Bool, DType::Int8, DType::Float16}) {
    if ((DTypeSet{dtype}.mask() & parameter.dtypes) != 0) return dtype;
  }
  return DType::Undefined;
}

Argument default_argument(const hostnpuParameter& parameter, Kind kind, DType wanted) {
  Argument argument{&parameter, kind};
  const bool has_scalars = kind == Kind::Scalar || kind == Kind::ScalarList;
  if (has_scalars && category_of(wanted) == Category::Complex) {
    wanted = DType::Float;
  }
  argument.dtype = choose_dtype(parameter, wanted);
  if (argument.kind == Kind::IntArray) argument.ints = {1};
  if (argument.kind == Kind::BoolArray) argument.ints = {1, 1, 1};
  if (has_scalars) argument.real = 1;
  if (argument.kind == Kind::Tensor || argument.kind == Kind::TensorList) {
    argument.is_null = parameter.dtypes == 0;  // Our kernel lacks it.
    if (argument.is_null) return argument;
    const Ints sizes{2, 2, 3, 38};
    Layout layout{argument.dtype,
                  {sizes.end() - std::clamp(2, parameter.minRank, parameter.maxRank), sizes.end()}};
    argument.tensors.assign(argument.kind == Kind::Tensor ? 1 : 2, {layout});
  }
  return argument;
}

// The integers that `text` starts with, each followed by one other character.
Ints read_ints(const std::string& text) {
  std::istringstream stream(text);
  Ints ints;
  for (int64_t value = 0; stream >> value; stream.ignore()) ints.push_back(value);
  return ints;
}

void assign(Argument& argument, const std::string& value) {
  argument.is_null = value == "null";
  if (argument.is_null) return;
  argument.text = value;
  argument.ints = read_ints(value);
  if (!argument.ints.empty()) {
    argument.integer = argument.ints[0];
    argument.real = std::stod(value);
  }
  if (argument.kind == Kind::DType) argument.dtype = static_cast<DType>(argument.integer);
  if (argument.tensors.empty()) return;
  const Layout old = argument.tensors[0].layout;
  const size_t colon = value.find(':');
  const DType dtype = colon == value.npos ? old.dtype : DType{std::stoi(value.substr(colon + 1))};
  argument.tensors.clear();
  std::istringstream shapes(value.substr(0, colon));
  for (std::string shape; std::getline(shapes, shape, '+');) {
    argument.tensors.push_back({{dtype, read_ints(shape), {}, 0, old.format}});
  }
}

// What follows `mark` in `text`, or nothing.
std::string after(const std::string& text, std::string_view mark) {
  const size_t found = text.find(mark);
  return found == text.npos ? "" : text.substr(found + mark.size());
}

// False if the message does not say what would be accepted.
bool follow_advice(Layout& layout, const std::string& message) {
  if (const std::string shape = after(message, "but must have shape ["); !shape.empty()) {
    layout.shape = read_ints(shape);
    layout.strides.resize(layout.strides.empty() ? 0 : layout.shape.size(), 1);
    return true;
  }
  if (after(message, "but must have format ") == "FRACTAL_NZ.") {
    layout.format = ACL_FORMAT_FRACTAL_NZ;
    return true;
  }
  const std::string name = after(message, "but must have dtype ");
  const auto* const named = std::ranges::find_if(
      kDTypeInfo, [&](const DTypeInfo& known) { return name == concat(known.name, '.'); });
  if (named == kDTypeInfo.end()) return false;
  layout.dtype = static_cast<DType>(named - kDTypeInfo.begin());
  return true;
}

}  // namespace

OperatorCall::OperatorCall(const OperatorEntry& entry, DType dtype) : entry(&entry) {
  for (const hostnpuParameter& parameter : entry.parameters) {
    const auto kind = static_cast<Kind>(entry.kinds[arguments.size()]);
    arguments.push_back(default_argument(parameter, kind, dtype));
  }
  if (entry.name.starts_with("acldvpp")) {
    for (TensorArgument* tensor : tensors()) tensor->layout.format = ACL_FORMAT_NCHW;
  }
  for (const auto& [start, words] : kSamples) {
    if (entry.name.starts_with(start)) set(words);
  }
  amend();
}

OperatorCall& OperatorCall::set(std::string_view words) {
  std::istringstream stream{std::string(words)};
  for (std::string name, value; std::getline(stream >> std::ws, name, '=') >> value;) {
    for (Argument& argument : arguments) {
      if (name == "*" ? !argument.tensors.empty() : name == argument.parameter->name) {
        assign(argument, value);
      }
    }
  }
  return *this;
}

Argument& OperatorCall::operator[](std::string_view name) {
  const auto found =
      std::ranges::find(arguments, name, [](const Argument& one) { return one.parameter->name; });
  expect(found != arguments.end());
  return *found;
}

std::vector<TensorArgument*> OperatorCall::tensors() {
  std::vector<TensorArgument*> found;
  for (Argument& argument : arguments) {
    for (TensorArgument& tensor : argument.tensors) found.push_back(&tensor);
  }
  return found;
}

OperatorCall& OperatorCall::amend() {
  for (size_t round = 0; round <= arguments.size(); ++round) {
    const std::string message = after(plan().message, "GetWorkspaceSize: ");
    const auto named = std::ranges::find_if(arguments, [&](const Argument& argument) {
      return !argument.tensors.empty() &&
             message.starts_with(std::string(argument.parameter->name) + " has ");
    });
    if (named == arguments.end()) break;
    const auto follow = [&](TensorArgument& one) { return follow_advice(one.layout, message); };
    if (!std::ranges::all_of(named->tensors, follow)) break;
  }
  return *this;
}

std::ostream& operator<<(std::ostream& text, const OperatorCall& call) {
  text << call.entry->name;
  for (const Argument& argument : call.arguments) {
    text << "\n    " << argument.parameter->name << (argument.is_null ? ": null, was" : ":");
    for (const auto& [layout, shares] : argument.tensors) {
      text << ' ' << layout.dtype << " [" << join(layout.shape) << "] strides ["
           << join(layout.strides) << "] offset " << layout.offset;
      if (shares) text << " in the memory of tensor " << *shares;
    }
    if (argument.kind == Kind::DType || argument.kind == Kind::Scalar)
      text << ' ' << argument.dtype;
    if (argument.kind == Kind::Real || argument.kind == Kind::Scalar) text << ' ' << argument.real;
    if (argument.kind == Kind::Integer) text << ' ' << argument.integer;
    if (argument.kind == Kind::String) text << ' ' << argument.text;
    if (argument.kind == Kind::IntArray || argument.kind == Kind::BoolArray) {
      text << " [" << join(argument.ints) << ']';
    }
  }
  return text;
}

}  // namespace hostnpu::test
