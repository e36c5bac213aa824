#include "program.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "calls.h"
#include "hccl/hccl.h"
#include "support/device_tensor.h"

namespace hostnpu::test {
namespace {

std::vector<Action> all_actions() {
  std::vector<Action> all;
  for (const auto list :
       {runtime_actions, graph_actions, client_actions, object_actions, collective_actions}) {
    std::ranges::copy(list(), std::back_inserter(all));
  }
  return all;
}

void step(Program& program) {
  static const std::vector<Action> kActions = all_actions();
  const auto& [text, action] = program.choices().item_of(kActions);
  if (std::getenv("FUZZ_VERBOSE") != nullptr) std::cerr << text << '\n';
  const int status = action(program);
  const std::string message = recent_message();
  if (std::getenv("FUZZ_VERBOSE") != nullptr) std::cerr << "  " << status << ' ' << message << '\n';
  if (status == ACL_ERROR_INTERNAL_ERROR || status == ACLNN_ERR_INNER) {
    fail_test(concat(text, " gave ", status, ": ", message), Where::current());
  }
}

}  // namespace

Program::~Program() {
  for (const auto& undo : undoings_) undo();
  aclFinalize();
  const auto destroy_all = [&](Kind kind, auto destroy) {
    for (void* made : made_.at(kind)) destroy(Handle{made});
  };
  destroy_all(kTrace, hostnpuDestroyTrace);
  destroy_all(kTask, hostnpuDestroyTask);
  destroy_all(kCommunicator, HcclCommDestroy);
  destroy_all(kList, aclDestroyTensorList);
  destroy_all(kTensor, aclDestroyTensor);
  destroy_all(kScalarList, aclDestroyScalarList);
  destroy_all(kScalar, aclDestroyScalar);
  destroy_all(kIntArray, aclDestroyIntArray);
  destroy_all(kFloatArray, aclDestroyFloatArray);
  destroy_all(kBoolArray, aclDestroyBoolArray);
  destroy_all(kExecutor, aclDestroyAclOpExecutor);
  // A race of strict mode outlasts all that.
  hostnpuTakeUnraisedError();
}

void Program::start() {
  ok(aclrtSetDevice(0));
  for (int round = 0; round < 2; ++round) {
    ok(aclrtSubscribeReport(pthread_self(), *make(kStream) = new_stream()));
    ok(aclrtCreateEvent(make(kEvent)));
    keep(kMemory, pinned_memory(kHostBytes));
    keep(kMemory, device_memory(kHostBytes));
    keep(kTensor, Layout{DType::Float, {4, 4}}.describe(made_[kMemory].back()));
  }
  // A dry run has placeholders of its own for indices and for single values.
  char* const memory = static_cast<char*>(made_[kMemory].back());
  keep(kTensor, Layout{DType::Int64, {4, 4}}.describe(memory + 256));
  keep(kTensor, Layout{DType::Float, {}}.describe(memory + 512));
}

Axes Program::axes() {
  Axes drawn;
  drawn.rank = choices_.below(drawn.shape.size() + 1);
  int64_t stride = 1;
  for (size_t axis = drawn.rank; axis-- > 0;) {
    drawn.shape.at(axis) = choices_.one_in(4) ? choices_.below(10) - 1 : 4;
    drawn.strides.at(axis) = choices_.one_in(4) ? choices_.integer() : stride;
    stride *= drawn.shape.at(axis);
  }
  return drawn;
}

const hostnpuOperand* Program::operands() {
  operands_.clear();
  for (Axes& drawn : axes_) {
    drawn = axes();
    const size_t bytes = choices_.one_in(4) ? size() : Number{1024};
    operands_.push_back({address(), bytes, dtype(), drawn.rank, drawn.shape.data(),
                         drawn.strides.data(),
                         choices_.one_in(8) ? below(5) : Number{1 + choices_.below(3)}});
    // A broadcast input may have any number of elements.
    if (operands_.back().access == HOSTNPU_ACCESS_READ && choices_.one_in(4)) {
      drawn.shape.fill(choices_.integer());
      drawn.strides.fill(0);
    }
  }
  return operands_.data();
}

void call_runtime(Choices& choices) {
  set_variable("HOSTNPU_CHIP", choices.one_of({"A2", "950", "310B"}));
  set_variable("HOSTNPU_STRICT", choices.one_of({"0", "1"}));
  set_variable("HOSTNPU_DRY", choices.one_of({"0", "0", "1"}));
  set_variable("HOSTNPU_CHECK", choices.one_in(8) ? "0" : "1");
  set_variable("HOSTNPU_EXCUSE", choices.one_in(8) ? "race, chip:aclnn" : "");
  Program program(choices);
  if (!choices.one_in(8)) program.start();
  while (!choices.empty()) step(program);
}

}  // namespace hostnpu::test
