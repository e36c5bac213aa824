#include "api/objects/limits.h"

#include "ops/checks.h"
#include "runtime/findings.h"
#include "runtime/settings.h"

namespace hostnpu::api {
namespace {

thread_local bool tolerates_limits = false;

bridge::Fact fact_of(const Arguments& given, int index) {
  if (index < 0) return {};
  if (const TensorObject* const tensor = given.first_descriptor(index)) {
    return {.given = true,
            .is_tensor = true,
            .contiguous = is_contiguous(Dims(tensor->shape), Dims(tensor->strides)),
            .dtype = tensor->dtype,
            .shape = tensor->shape};
  }
  switch (given.op().parameters[index].kind) {
    case ops::Kind::Scalar: {
      const std::optional<Scalar> scalar = given.optional_scalar(index);
      return scalar ? bridge::Fact{.given = true, .numbers = {scalar->real()}} : bridge::Fact{};
    }
    case ops::Kind::IntArray: {
      const std::span<const int64_t> items = given.int_array(index);
      return {.given = true, .numbers = std::vector<double>(items.begin(), items.end())};
    }
    case ops::Kind::Integer:
      return {.given = true, .numbers = {static_cast<double>(given.integer(index))}};
    case ops::Kind::Real:
      return {.given = true, .numbers = {given.real(index)}};
    case ops::Kind::String:
      return {.given = true, .text = given.string(index)};
    default:
      return {};
  }
}

}  // namespace

void set_tolerance(bool tolerates) { tolerates_limits = tolerates; }

BrokenLimits apply_limits(size_t number, const Arguments& given) {
  BrokenLimits broken;
  for (const bridge::Limit& limit : kLimits[number]) {
    const runtime::Chip& chip = runtime::current_chip();
    if (!limit.holds_on(chip.family->name)) continue;
    const auto facts =
        limit.broken.gather([&](const auto& each) { return fact_of(given, each.position); });
    if (!limit.broken.test(facts)) continue;
    broken.any = true;
    std::string reason = limit.explain(facts, chip.soc);
    if (limit.finding && tolerates_limits && !runtime::settings().strict) {
      runtime::report_finding(runtime::FindingKind::Chip, concat(given.op().name, ": ", reason));
      continue;
    }
    if (limit.status != 0) fail(Status{limit.status}, reason);
    if (limit.fault == 0) ops::refuse(reason);
    broken.fault.emplace([status = Status{limit.fault}, reason = std::move(reason)](
                             const ops::Memory& /*memory*/) { fail(status, reason); });
    break;
  }
  return broken;
}

}  // namespace hostnpu::api
