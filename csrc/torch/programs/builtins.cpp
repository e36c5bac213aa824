// The functions that host programs have besides PyTorch's operators.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "torch/programs/values.h"

namespace hostnpu::programs {
namespace {

using Given = c10::ArrayRef<Value>;

// The same nesting of lists, with `change` applied to what they hold.
Value mapped(const Value& value, const std::function<Value(const Value&)>& change) {
  if (!value.isList()) return change(value);
  Values items;
  for (const Value& item : value.toListRef()) items.push_back(mapped(item, change));
  return list_of(items);
}

Value item_at(Given given) {
  const Given items = given[0].toListRef();
  const int64_t position = given[1].toInt();
  const auto count = static_cast<int64_t>(items.size());
  TORCH_CHECK(position >= -count && position < count, "There is no axis ", position, " in ", count,
              '.');
  return items[position < 0 ? position + count : position];
}

Value axes(Given given) {
  std::vector<int64_t> numbers(given[0].toTensor().dim());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// In a list of indices, a tensor of shape [0] in the dtype of the indexed tensor stands for an axis
// that is not indexed. If all look so, they are indices that select nothing.
Value axis_indices(Given given) {
  const auto is_blank = [&](const Value& index) {
    return index.toTensor().sizes() == c10::IntArrayRef{0} &&
           index.toTensor().scalar_type() == given[1].toTensor().scalar_type();
  };
  if (std::ranges::all_of(given[0].toListRef(), is_blank)) return given[0];
  return mapped(given[0], [&](const Value& index) { return is_blank(index) ? Value() : index; });
}

// Each pair of seed and offset gives a sequence of its own. PyTorch's engine reads 32 bits.
Value generator(Given given) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  uint64_t state = (given[0].toInt() * kGoldenRatio) ^ given[1].toInt();
  for (int round = 0; round < 2; ++round) state = (state ^ state >> 32) * kGoldenRatio;
  return at::detail::createCPUGenerator(state >> 32);
}

// gradients(results, inputs, gradients of the results), for inputs that `tracked` has made.
Value gradients(Given given) {
  std::vector<at::Tensor> results;
  std::vector<at::Tensor> incoming;
  for (size_t index = 0; index < given[0].toListRef().size(); ++index) {
    const at::Tensor& result = results.emplace_back(given[0].toListRef()[index].toTensor());
    const Value& gradient = given[2].toListRef().at(index);
    incoming.push_back(gradient.isNone() ? at::zeros_like(result) : gradient.toTensor());
    incoming.back() = incoming.back().numel() == result.numel()
                          ? incoming.back().reshape(result.sizes())
                          : incoming.back().expand(result.sizes());
  }
  std::vector<at::Tensor> inputs;
  mapped(given[1], [&](const Value& input) { return inputs.emplace_back(input.toTensor()); });
  const std::vector<at::Tensor> found = torch::autograd::grad(results, inputs, incoming);
  auto next = found.begin();
  return mapped(given[1], [&](const Value& /*input*/) { return *next++; });
}

Value tracked(Given given) {
  return mapped(given[0],
                [](const Value& value) { return value.toTensor().detach().requires_grad_(); });
}

// recur(name, input, batchSizes, state, weights, hasBiases, layers, bidirectional, batchFirst)
Value recur(Given given) {
  const std::string& name = given[0].toStringRef();
  if (given[2].isNone()) {
    return call_aten(
        name, {{given[1], given[3], given[4], given[5], given[6], 0.0, true, given[7], given[8]}});
  }
  const at::Tensor sizes = given[2].toTensor().to(c10::kLong);
  const auto on_packed = [&](const at::Tensor& rows) {
    return call_aten(name,
                     {{rows, sizes, given[3], given[4], given[5], given[6], 0.0, true, given[7]}});
  };
  if (name != "lstm") return on_packed(given[1].toTensor());
  // For an LSTM, the vendor's adapter keeps the padding of the input and of the output.
  const at::Tensor input =
      given[1].toTensor().reshape({sizes.numel(), -1, given[1].toTensor().size(-1)});
  const at::Tensor is_step = at::arange(input.size(1)).lt(sizes.unsqueeze(1));
  Values results = on_packed(input.masked_select(is_step.unsqueeze(2)).view({-1, input.size(2)}))
                       .toListRef()
                       .vec();
  const at::Tensor rows = results[0].toTensor();
  results[0] = rows.new_zeros({input.size(0), input.size(1), rows.size(1)})
                   .masked_scatter(is_step.unsqueeze(2), rows);
  return list_of(results);
}

Value rounded(Given given) {
  constexpr std::array<std::string_view, 8> kByMode{"", "round", "floor", "ceil",
                                                    "", "trunc", "",      "frac"};
  const int64_t mode = given[1].toScalar().toLong();
  TORCH_CHECK(mode >= 0 && mode < std::ssize(kByMode) && !kByMode.at(mode).empty(), "mode is ",
              mode, ", but must be 1 (round), 2 (floor), 3 (ceil), 5 (trunc) or 7 (frac).");
  return mapped(given[0], [&](const Value& x) { return call_aten(kByMode.at(mode), {{x}}); });
}

Value saturated(Given given) {
  const c10::ScalarType dtype = given[1].toScalarType();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype == c10::kChar || dtype == c10::kByte || dtype == c10::kInt,
                              "The result's dtype is ", dtype, ", but must be an integer.");
  const int64_t values = int64_t{1} << (8 * c10::elementSize(dtype));
  const int64_t lowest = dtype == c10::kByte ? 0 : -values / 2;
  return given[0].toTensor().to(c10::kDouble).clamp(lowest, lowest + values - 1).to(dtype);
}

// Arithmetic is PyTorch's, except between two numbers.
template <class Operation>
Value on_numbers(Given given) {
  if (given[0].isInt() && given[1].isInt()) return Operation()(given[0].toInt(), given[1].toInt());
  return Operation()(given[0].toScalar().toDouble(), given[1].toScalar().toDouble());
}

using Functions = std::unordered_map<std::string_view, Value (*)(Given)>;

const Functions& for_numbers = *new Functions{{"add", on_numbers<std::plus<>>},
                                              {"sub", on_numbers<std::minus<>>},
                                              {"eq", on_numbers<std::equal_to<>>},
                                              {"gt", on_numbers<std::greater<>>},
                                              {"ge", on_numbers<std::greater_equal<>>}};

const Functions& builtins = *new Functions{
    {"as_tensor",
     [](Given given) -> Value {
       std::vector<int64_t> numbers;
       for (const Value& item : given[0].toListRef()) numbers.push_back(item.toInt());
       return at::tensor(numbers, c10::kLong);
     }},
    {"axes", axes},
    {"axis_indices", axis_indices},
    {"by_channel",
     [](Given given) -> Value { return given[0].toTensor().transpose(0, 1).flatten(1); }},
    {"dtype", [](Given given) -> Value { return given[0].toTensor().scalar_type(); }},
    {"generator", generator},
    {"gradients", gradients},
    {"item_at", item_at},
    {"lacks",
     [](Given given) -> Value { C10_THROW_ERROR(NotImplementedError, given[0].toStringRef()); }},
    {"numel", [](Given given) -> Value { return given[0].toTensor().numel(); }},
    {"positive", [](Given given) { return given[0].toDouble() > 0 ? given[0] : Value(); }},
    {"recur", recur},
    {"rounded", rounded},
    {"saturated", saturated},
    {"shape", [](Given given) -> Value { return given[0].toTensor().sizes(); }},
    {"tracked", tracked},
    {"widened",
     [](Given given) -> Value {
       return c10::isReducedFloatingType(given[0].toScalarType()) ? c10::kFloat : given[0];
     }},
};

}  // namespace

Value call(std::string_view name, const CallArguments& arguments) {
  const Values& given = arguments.positional;
  const bool has_numbers = given.size() == 2 && given[0].isScalar() && given[1].isScalar();
  if (const auto found = for_numbers.find(name); has_numbers && found != for_numbers.end()) {
    return found->second(given);
  }
  const auto found = builtins.find(name);
  return found != builtins.end() ? found->second(given) : call_aten(name, arguments);
}

}  // namespace hostnpu::programs
