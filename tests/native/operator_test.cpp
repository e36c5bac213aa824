// What holds for every operator in the support table. One that the default call does not suit needs
// a row in support/samples.h.
#include <algorithm>
#include <cmath>
#include <latch>
#include <thread>
#include <utility>

#include "support/fixtures.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

template <class Body>
void for_each_operator(const Body& body) {
  std::string_view chips;
  for (const OperatorEntry& entry : operator_entries()) {
    if (entry.chips != chips) {
      chips = entry.chips;
      reset_process();
      set_variable("HOSTNPU_CHIP", std::string(chips).c_str());
      open_device();
    }
    body(entry);
  }
}

std::vector<Values> results(const OperatorCall& call, RunOptions options = {}) {
  options.reads_values = true;
  Outcome outcome = call.run(options);
  if (outcome.status != 0 || !outcome.launched) {
    fail_test(concat(call, "\n  did not run: ", outcome.message), Where::current());
  }
  return std::move(outcome.values);
}

void expect_same(const OperatorCall& call, const std::vector<Values>& actual,
                 const std::vector<Values>& expected, double tolerance = 0,
                 Where where = Where::current()) {
  const auto same = [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           std::abs(a - b) <= tolerance * (1 + std::abs(b));
  };
  expect(!expected.empty(), where);
  for (size_t output = 0; output < expected.size(); ++output) {
    if (std::ranges::equal(actual.at(output), expected[output], same)) continue;
    fail_test(concat(call, "\n  gave two results for output ", output), where);
  }
}

TEST(operators_fill_their_outputs_in_every_dtype_whatever_memory_held) {
  for_each_operator([](const OperatorEntry& entry) {
    const auto first = std::ranges::find_if(
        entry.parameters, [](const hostnpuParameter& parameter) { return parameter.dtypes != 0; });
    for (int number = 0; number < kDTypeSlots; ++number) {
      if ((first->dtypes >> number & 1) == 0) continue;
      const OperatorCall call(entry, static_cast<DType>(number));
      expect_same(call, results(call, {.stale = std::byte{0}}),
                  results(call, {.stale = std::byte{0xFF}}));
    }
  });
}

TEST(operators_give_the_same_values_in_any_layout) {
  for_each_operator([](const OperatorEntry& entry) {
    OperatorCall call(entry, DType::Float);
    const auto expected = results(call);
    for (Argument& argument : call.arguments) {
      if ((argument.parameter->contiguous & DTypeSet{argument.dtype}.mask()) != 0) continue;
      for (TensorArgument& tensor : argument.tensors) tensor.layout = tensor.layout.scattered();
    }
    // A sum may be taken in another order.
    expect_same(call, results(call), expected, 1e-5);
  });
}

// A plan may leave out an input that a zero cancels, but never one that is the output too.
TEST(operators_fill_their_outputs_when_a_scalar_is_zero) {
  for_each_operator([](const OperatorEntry& entry) {
    OperatorCall call(entry, DType::Float);
    for (Argument& argument : call.arguments) {
      if (argument.kind != Argument::Kind::Scalar) continue;
      const double before = std::exchange(argument.real, 0);
      if (call.plan().status == 0) {
        expect_same(call, results(call, {.stale = std::byte{0}}),
                    results(call, {.stale = std::byte{0xFF}}));
      }
      argument.real = before;
    }
  });
}

TEST(operators_spend_no_time_on_empty_rows) {
  const auto empty_the_rows = [] {
    set_variable("HOSTNPU_CHIP", "950");
    open_device();
    OperatorCall call(operator_entry("aclnnAddRmsNormQuantV2"), DType::Float16);
    for (TensorArgument* tensor : call.tensors()) {
      Ints& shape = tensor->layout.shape;
      shape = shape.size() == 2 ? Ints{int64_t{1} << 36, 0} : Ints{0};
    }
    results(call);
  };
  // A child has a time limit.
  expect_equal(in_child(empty_the_rows), 0);
}

TEST(operators_refuse_a_null_for_each_required_argument) {
  for_each_operator([](const OperatorEntry& entry) {
    OperatorCall call(entry, DType::Float);
    for (Argument& argument : call.arguments) {
      const hostnpuParameter& parameter = *argument.parameter;
      if (parameter.optional || !std::string_view(parameter.type).ends_with('*')) continue;
      argument.is_null = true;
      const Outcome outcome = call.plan();
      expect_equal(outcome.status, ACLNN_ERR_PARAM_NULLPTR);
      expect_contains(outcome.message, concat(parameter.name, " is null"));
      argument.is_null = false;
    }
  });
}

TEST(operators_on_eight_threads_and_two_devices_give_the_results_of_one) {
  constexpr int kThreads = 8;
  open_device();
  std::vector<std::pair<OperatorCall, std::vector<Values>>> cases;
  for (const OperatorEntry& entry : operator_entries()) {
    OperatorCall call(entry, DType::Float);
    if (call.plan().message.find("does not have") == std::string::npos) cases.push_back({call, {}});
  }
  // Large enough for the threads to compete for the kernels' pool.
  cases.push_back({OperatorCall(operator_entry("aclnnMul"), DType::Float).set("*=300x300"), {}});
  for (auto& [call, expected] : cases) expected = results(call);

  hostnpuTrace* trace = nullptr;
  ok(hostnpuStartTrace(&trace));
  std::latch start(kThreads);
  std::vector<std::string> failures(kThreads);
  const auto work = [&](int thread) {
    start.arrive_and_wait();
    try {
      ok(aclrtSetDevice(thread % 2));
      aclrtStream stream = new_stream();
      for (size_t step = 0; step < cases.size(); ++step) {
        const auto& [call, expected] = cases[(step + (thread / 4 * 50)) % cases.size()];
        expect_same(call, results(call, {.stream = stream}), expected);
      }
      ok(aclrtDestroyStream(stream));
    } catch (const std::exception& error) {
      failures[thread] = error.what();
    }
  };
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads[thread] = std::jthread(work, thread);
  threads.clear();

  std::array<size_t, 2> launches{};
  const auto count = [](const hostnpuLaunch* launch, void* counts) {
    ++static_cast<size_t*>(counts)[launch->device];
  };
  ok(hostnpuDrainTrace(trace, count, launches.data()));
  ok(hostnpuDestroyTrace(trace));
  expect_equal(join(failures, ""), "");
  expect(cases.size() > operator_entries().size() * 9 / 10);
  for (const size_t on_device : launches) expect_equal(on_device, cases.size() * kThreads / 2);
  expect(findings().empty());
}

}  // namespace
}  // namespace hostnpu::test
