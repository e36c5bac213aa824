#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "api/all_operators.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

template <class T>
T convert(const Argument& argument, void* handle) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(handle);
  } else if constexpr (std::is_same_v<T, aclDataType>) {
    return static_cast<T>(argument.dtype);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(argument.real);
  } else {
    return static_cast<T>(argument.integer);
  }
}

template <auto kFunction>
struct FirstPhase;

template <class... Parameters, int (*kFunction)(Parameters...)>
struct FirstPhase<kFunction> {
  static int call(std::span<const Argument> arguments, std::span<void* const> handles,
                  uint64_t* workspace_size, aclOpExecutor** executor) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return kFunction(convert<std::tuple_element_t<kIndex, std::tuple<Parameters...>>>(
                           arguments[kIndex], handles[kIndex])...,
                       workspace_size, executor);
    }(std::make_index_sequence<sizeof...(Parameters) - 2>{});
  }
};

std::vector<OperatorEntry> read_entries() {
#define ENTRY(name) {#name, {}, {}, {}, FirstPhase<name##GetWorkspaceSize>::call, name},
  std::vector<OperatorEntry> entries{HOSTNPU_FOR_EACH_OPERATOR(ENTRY)};
  const auto note = [](const hostnpuOperator* row, void* context) {
    auto& all = *static_cast<std::vector<OperatorEntry>*>(context);
    if (!row->exists || !row->implemented) return;
    const auto entry = std::ranges::find(all, row->name, &OperatorEntry::name);
    expect(entry != all.end());
    entry->chips = row->chips;
    entry->parameters.assign(row->parameters, row->parameters + row->parameterCount);
    entry->kinds.assign(row->kinds, row->kinds + row->parameterCount);
  };
  ok(hostnpuVisitOperators(note, &entries));
  std::erase_if(entries, [](const OperatorEntry& entry) { return entry.parameters.empty(); });
  return entries;
}

}  // namespace

const std::vector<OperatorEntry>& operator_entries() {
  static const std::vector<OperatorEntry> kEntries = read_entries();
  return kEntries;
}

const OperatorEntry& operator_entry(std::string_view name) {
  const auto entry = std::ranges::find(operator_entries(), name, &OperatorEntry::name);
  expect(entry != operator_entries().end());
  return *entry;
}

}  // namespace hostnpu::test
