// The two phases of an operator that is chosen while the program runs.
#include <unordered_map>

#include "api/boundary.h"
#include "api/objects/limits.h"
#include "api/objects/phases.h"
#include "ops/checks.h"

using namespace hostnpu;

namespace {

size_t number_of(const char* name) {
  static const auto& numbers = *[] {
    auto* by_name = new std::unordered_map<std::string_view, size_t>;
    for (const ops::Operator& op : ops::all_operators()) by_name->emplace(op.name, by_name->size());
    return by_name;
  }();
  api::require_pointer("name", name);
  const auto found = numbers.find(name);
  if (found == numbers.end()) ops::lacks("There is no operator named '", name, "'.");
  return found->second;
}

}  // namespace

aclnnStatus hostnpuGetWorkspaceSizeByName(const char* name, const hostnpuArgument* arguments,
                                          size_t count, uint64_t* workspaceSize,
                                          aclOpExecutor** executor) {
  size_t number = 0;
  const aclnnStatus status = api::guarded(__func__, [&] {
    number = number_of(name);
    api::require_pointer("arguments", arguments);
    const size_t expected = ops::all_operators()[number].parameters.size();
    if (count != expected)
      ops::refuse("count is ", count, ", but ", name, " takes ", expected, '.');
  });
  if (status != ACLNN_SUCCESS) return status;
  return api::first_phase(number, arguments, workspaceSize, executor);
}

void hostnpuTolerateLimits(bool tolerates) { api::set_tolerance(tolerates); }

aclnnStatus hostnpuLaunchExecutor(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream stream) {
  size_t number = 0;
  const aclnnStatus status = api::guarded(__func__, [&] {
    number = api::executors.get("executor", executor).op - ops::all_operators().data();
  });
  if (status != ACLNN_SUCCESS) return status;
  return api::second_phase(number, workspace, workspaceSize, executor, stream);
}

aclnnStatus hostnpuRelaunchExecutor(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, const void* const* tensorData,
                                    size_t count, aclrtStream stream, bool* launched) {
  api::Executor* object = nullptr;
  const aclnnStatus status = api::guarded(__func__, [&] {
    object = &api::executors.get("executor", executor);
    api::require_pointer("tensorData", tensorData);
    api::require_pointer("launched", launched);
  });
  if (status != ACLNN_SUCCESS) return status;
  return api::guarded(object->op->name, [&] {
    *launched = api::relaunch(*object, {tensorData, count}, workspace, workspaceSize, stream);
  });
}
