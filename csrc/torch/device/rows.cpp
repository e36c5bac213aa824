#include "torch/device/rows.h"

#include <c10/util/StringUtil.h>

#include <unordered_map>

#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"

namespace hostnpu::backend {
namespace {

struct RowIndex {
  std::unordered_map<std::string_view, Row> by_name;
  std::unordered_map<std::string_view, const Row*> by_aten;

  void add(const hostnpuOperator& op) {
    Row& row = by_name[op.name];
    row = {op.name,
           op.exists,
           op.implemented,
           {op.parameters, op.parameters + op.parameterCount},
           {op.kinds, op.kinds + op.parameterCount},
           {op.refusals, op.refusals + op.refusalCount}};
    for (const std::string_view name : c10::split(op.aten, ' ')) by_aten[name] = &row;
  }
};

const RowIndex& row_index() {
  static const RowIndex& index = *[] {
    initialize();
    auto* rows = new RowIndex;
    const auto visit = [](const hostnpuOperator* op, void* context) {
      if (std::string_view(op->chips) == chip_info().family) {
        static_cast<RowIndex*>(context)->add(*op);
      }
    };
    check(hostnpuVisitOperators(visit, rows), "hostnpuVisitOperators");
    return rows;
  }();
  return index;
}

}  // namespace

const Row* find_row(std::string_view name) {
  const auto found = row_index().by_name.find(name);
  return found == row_index().by_name.end() ? nullptr : &found->second;
}

const Row* row_of_aten(std::string_view base_name) {
  const auto found = row_index().by_aten.find(base_name);
  return found == row_index().by_aten.end() ? nullptr : found->second;
}

bool chip_has(std::string_view name) {
  const Row* const row = find_row(name);
  return row != nullptr && row->exists;
}

}  // namespace hostnpu::backend
