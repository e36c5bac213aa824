// The runtime's findings, and what Python adds to them: source lines and warnings.
#include <c10/util/Exception.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <tuple>
#include <typeinfo>

#include "hostnpu/hostnpu.h"
#include "hostnpu/numerics.h"
#include "python/gil.h"
#include "python/observer/bindings.h"
#include "python/observer/place.h"
#include "python/observer/source_lines.h"
#include "torch/client/status.h"

namespace hostnpu::python {
namespace {

using backend::check;

// By hostnpuFindingKind.
constexpr std::array kKindNames{"chip",     "race", "fallback", "precision",
                                "untested", "slow", "assumed"};

// The kind, message, place and count.
using Row = std::tuple<const char*, std::string, Place, uint64_t>;

struct Warning {
  std::string text;
  const char* file;
  int line;
};

// Has the main thread give the warning once it is back in Python. Taking the GIL here instead could
// deadlock, since the caller may hold an allocator's lock.
bool warn_on_return(const Warning& warning) {
  const auto give = [](void* pending) {
    const std::unique_ptr<Warning> due(static_cast<Warning*>(pending));
    return PyErr_WarnExplicit(PyExc_UserWarning, due->text.c_str(), due->file, due->line, nullptr,
                              nullptr);
  };
  if (gettid() != getpid() || Py_IsInitialized() == 0) return false;
  auto* const pending = new Warning(warning);
  if (Py_AddPendingCall(give, pending) == 0) return true;
  delete pending;
  return false;
}

// Most of PyTorch's entry points collect warnings for Python, also from autograd's threads. Some,
// such as torch.accelerator.synchronize, leave the base handler in place, which only prints.
void warn(const char* text, const hostnpuSourceLine* source) {
  Warning warning = source != nullptr ? Warning{text, source->file.c_str(), source->line}
                                      : Warning{text, "hostnpu", 0};
  if (source != nullptr && source->library != nullptr) {
    warning.text += " (via " + source->library->text + ')';
  }
  const c10::WarningHandler& handler = *c10::WarningUtils::get_warning_handler();
  if (typeid(handler) == typeid(c10::WarningHandler) && warn_on_return(warning)) return;
  const c10::SourceLocation place{"", warning.file, static_cast<uint32_t>(warning.line)};
  c10::warn(c10::Warning(c10::UserWarning(), place, warning.text, /*verbatim=*/true));
}

void watch_program(std::vector<std::string> frameworks, std::vector<std::string> tools) {
  start_source_lines(std::move(frameworks), std::move(tools));
  const hostnpuClient client{
      .sourceLine = current_source_line,
      .describe = [](const hostnpuSourceLine* source) { return source->text.c_str(); },
      .warn = warn,
      .orderStreams =
          "call wait_stream or wait_event or, if a tensor was freed and its memory reused, "
          "record_stream before freeing it",
      .awaitStream = "call synchronize() on the stream, on an event or on the device"};
  check(hostnpuSetClient(&client), "hostnpuSetClient");
  check(hostnpuSetWaitHooks(release_gil, take_gil), "hostnpuSetWaitHooks");
}

template <auto kVisit>
std::pair<std::vector<Row>, uint64_t> findings() {
  std::vector<Row> rows;
  uint64_t dropped = 0;
  const auto append = [](const hostnpuFinding* finding, void* context) {
    static_cast<std::vector<Row>*>(context)->emplace_back(
        kKindNames.at(finding->kind), finding->message, place_of(finding->source), finding->count);
  };
  check(kVisit(append, &rows, &dropped), "hostnpuVisitFindings");
  return {std::move(rows), dropped};
}

std::vector<std::pair<Place, uint64_t>> host_waits() {
  std::vector<std::pair<Place, uint64_t>> rows;
  const auto append = [](const hostnpuSourceLine* source, uint64_t count, void* context) {
    static_cast<decltype(rows)*>(context)->emplace_back(place_of(source), count);
  };
  check(hostnpuVisitWaits(append, &rows), "hostnpuVisitWaits");
  return rows;
}

void clear_findings() { check(hostnpuClearFindings(), "hostnpuClearFindings"); }

void set_expecting(std::string_view name, bool begins) {
  const auto kind =
      static_cast<hostnpuFindingKind>(std::ranges::find(kKindNames, name) - kKindNames.begin());
  check(begins ? hostnpuBeginExpecting(kind) : hostnpuEndExpecting(kind), "expect_findings");
}

void take_unraised_error() { check(hostnpuTakeUnraisedError(), "hostnpuTakeUnraisedError"); }

void order_finished_work() { check(hostnpuOrderFinishedWork(), "hostnpuOrderFinishedWork"); }

}  // namespace

void bind_findings(py::module_& module) {
  module.def("watch_program", watch_program);
  module.def("stop_watching", stop_source_lines, py::call_guard<py::gil_scoped_release>());
  module.def("ends_cleanly", hostnpuEndsCleanly, py::call_guard<py::gil_scoped_release>());
  module.def("findings", torch::wrap_pybind_function_no_gil(findings<hostnpuVisitFindings>));
  module.def("ledger", torch::wrap_pybind_function_no_gil(findings<hostnpuVisitLedger>));
  module.def("waits", torch::wrap_pybind_function_no_gil(host_waits));
  module.def("start_journal", [](const std::string& path) {
    check(hostnpuStartJournal(path.c_str()), "hostnpuStartJournal");
  });
  module.def("start_value_log", [](const std::string& path) {
    check(hostnpuStartValueLog(path.c_str()), "hostnpuStartValueLog");
  });
  module.def("set_expecting", torch::wrap_pybind_function_no_gil(set_expecting));
  module.def("take_unraised_error", torch::wrap_pybind_function_no_gil(take_unraised_error));
  module.def("order_finished_work", torch::wrap_pybind_function_no_gil(order_finished_work));
  module.def("clear_findings", torch::wrap_pybind_function_no_gil(clear_findings));
}

}  // namespace hostnpu::python
