#include <unordered_map>

#include "bridge/host_module.h"
#include "torch/client/threads.h"
#include "torch/programs/fallbacks.h"
#include "torch/programs/program_call.h"

namespace hostnpu::programs {
namespace {

const Program& program_of(std::string_view op) {
  static const auto& by_name = *[] {
    auto* const programs = new std::unordered_map<std::string_view, const Program*>;
    for (const Program& program : all_programs()) programs->emplace(program.name, &program);
    return programs;
  }();
  return *by_name.at(op);
}

std::shared_ptr<const bridge::HostCall> prepare(std::string_view op,
                                                bridge::Argument::List arguments,
                                                std::vector<bridge::HostTensor> tensors) {
  auto call =
      std::make_shared<ProgramCall>(program_of(op), std::move(arguments), std::move(tensors));
  call->rehearse();
  return call;
}

void serve_adapter() {
  hostnpuSetParallelFor(backend::parallel_for_kernels);
  report_adapter_fallbacks();
}

}  // namespace
}  // namespace hostnpu::programs

const hostnpu::bridge::HostModule hostnpu_host_module{hostnpu::programs::prepare,
                                                      hostnpu::programs::serve_adapter};
