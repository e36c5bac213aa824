#include "python/observer/source_lines.h"

#include <pybind11/pybind11.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "python/observer/frames.h"

namespace hostnpu::python {
namespace {

namespace py = pybind11;

// Of all files together. A program that generates code without end gets no lines past this.
constexpr size_t kMaxLines = 200'000;

// In order of preference. Text is code that came from a string: `python -c`, or a library's `exec`.
enum class Owner : uint8_t { User, Text, Package, Nobody };

// The user's, and the library's.
using LinePair = std::pair<const hostnpuSourceLine*, const hostnpuSourceLine*>;

struct Registry {
  std::vector<std::string> frameworks;
  std::vector<std::string> tools;
  std::mutex mutex;
  std::map<std::pair<std::string, int>, hostnpuSourceLine> lines;
  std::map<LinePair, hostnpuSourceLine> pairs;
};

auto& registry = *new Registry;
std::atomic<bool> running = false;
std::atomic<int> walks_in_progress = 0;

// The characters of a str as they are stored, which can be read without the GIL.
std::string_view stored_bytes(PyObject* text) {
  return {static_cast<const char*>(PyUnicode_DATA(text)),
          static_cast<size_t>(PyUnicode_GET_LENGTH(text)) * PyUnicode_KIND(text)};
}

std::string to_utf8(PyObject* text) {
  std::u32string wide(PyUnicode_GET_LENGTH(text), U'\0');
  for (Py_ssize_t index = 0; index < std::ssize(wide); ++index) {
    const Py_UCS4 letter = PyUnicode_READ_CHAR(text, index);
    wide[index] = Py_UNICODE_IS_SURROGATE(letter) ? U'\uFFFD' : letter;
  }
  return std::filesystem::path(wide).string();
}

Owner owner_of(std::string_view file) {
  const auto holds_file = [&](const std::string& folder) { return file.starts_with(folder); };
  const auto mentions = [&](std::string_view part) { return file.find(part) != file.npos; };
  if (std::ranges::any_of(registry.frameworks, holds_file)) return Owner::Nobody;
  if (mentions("/site-packages/") || mentions("/dist-packages/")) return Owner::Package;
  if (file == "<string>") return Owner::Text;
  const bool generated = file.starts_with("<frozen ") || file.starts_with("<eval_with_key>");
  return generated || std::ranges::any_of(registry.tools, holds_file) ? Owner::Nobody : Owner::User;
}

const hostnpuSourceLine* intern(const std::string& file, int line) {
  const std::lock_guard lock(registry.mutex);
  auto known = registry.lines.find({file, line});
  if (known == registry.lines.end()) {
    if (registry.lines.size() == kMaxLines) return nullptr;
    const hostnpuSourceLine source{file, line, file + ':' + std::to_string(line)};
    known = registry.lines.emplace(std::pair(file, line), source).first;
  }
  return &known->second;
}

const hostnpuSourceLine* intern(const LinePair& pair) {
  const auto [own, library] = pair;
  const std::lock_guard lock(registry.mutex);
  auto known = registry.pairs.find(pair);
  if (known == registry.pairs.end()) {
    if (registry.pairs.size() == kMaxLines) return own;
    const hostnpuSourceLine both{own->file, own->line, own->text + " via " + library->text, own,
                                 library};
    known = registry.pairs.emplace(pair, both).first;
  }
  return &known->second;
}

// One thread's answers, by address. No references are held, as that would need the GIL. So an
// address may have passed to another object, and each entry keeps enough to notice.
class Cache {
 public:
  Owner owner(PyObject* file) {
    FileEntry& entry = files_[bucket(file, 0, files_.size())];
    const Py_ssize_t length = PyUnicode_GET_LENGTH(file);
    if (entry.file != file || entry.length != length)
      entry = {file, length, owner_of(to_utf8(file))};
    return entry.owner;
  }

  const hostnpuSourceLine* line(PyCodeObject* code, int offset) {
    LineEntry& entry = lines_[bucket(code, offset, lines_.size())];
    const LineKey key{code, code->co_linetable, PyBytes_GET_SIZE(code->co_linetable),
                      code->co_firstlineno, offset};
    if (entry.key != key || entry.file != stored_bytes(code->co_filename)) {
      entry = {key, std::string(stored_bytes(code->co_filename)),
               intern(to_utf8(code->co_filename), PyCode_Addr2Line(code, offset))};
    }
    return entry.source;
  }

  const hostnpuSourceLine* both(const hostnpuSourceLine* own, const hostnpuSourceLine* library) {
    if (own == nullptr || library == nullptr) return own;
    const LinePair pair{own, library};
    PairEntry& entry = pairs_[bucket(library, own->line, pairs_.size())];
    if (entry.pair != pair) entry = {pair, intern(pair)};
    return entry.source;
  }

  int graph_task = -1;  // The backward pass that this thread last worked for, and its caller.
  const hostnpuSourceLine* backward_call = nullptr;

 private:
  struct FileEntry {
    const PyObject* file = nullptr;
    Py_ssize_t length = 0;
    Owner owner = Owner::Nobody;
  };

  struct LineKey {
    const PyCodeObject* code = nullptr;
    const PyObject* table = nullptr;
    Py_ssize_t table_size = 0;
    int first_line = 0;
    int offset = 0;

    bool operator==(const LineKey&) const = default;
  };

  struct LineEntry {
    LineKey key;
    std::string file;
    const hostnpuSourceLine* source = nullptr;
  };

  struct PairEntry {
    LinePair pair;
    const hostnpuSourceLine* source = nullptr;
  };

  static size_t bucket(const void* object, int offset, size_t buckets) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return ((reinterpret_cast<uintptr_t>(object) + offset) * kGoldenRatio >> 40) % buckets;
  }

  std::array<FileEntry, 1024> files_{};
  std::array<LineEntry, 1024> lines_{};
  std::array<PairEntry, 1024> pairs_{};
};

// The best frame of one stack, given innermost first.
struct Choice {
  Cache* cache;
  Owner owner = Owner::Nobody;
  PyCodeObject* code = nullptr;
  int offset = 0;
  const hostnpuSourceLine* first_package = nullptr;
  const hostnpuSourceLine* library = nullptr;  // `first_package`, if the best frame called it.

  // True once no later frame can be better.
  bool consider(PyCodeObject* frame_code, int frame_offset) {
    const Owner frame_owner = cache->owner(frame_code->co_filename);
    if (frame_owner < owner) {
      *this = {cache, frame_owner, frame_code, frame_offset, first_package, first_package};
    }
    if (frame_owner == Owner::Package && first_package == nullptr) {
      first_package = cache->line(frame_code, frame_offset);
    }
    return owner == Owner::User;
  }

  const hostnpuSourceLine* line() const {
    return code != nullptr ? cache->both(cache->line(code, offset), library) : nullptr;
  }
};

// Autograd's threads have no frames of the user's. The thread that called `backward` has, and is
// waiting for them. If several threads called it from different lines, there is no telling.
const hostnpuSourceLine* find_backward_call(Cache& cache) {
  const py::gil_scoped_acquire gil;
  const py::error_scope pending_error;
  Owner best = Owner::Nobody;
  const hostnpuSourceLine* found = nullptr;
  for (const auto& [thread, top] : py::dict(py::module_::import("sys").attr("_current_frames")())) {
    const py::object function = top.attr("f_code").attr("co_name");
    if (!function.equal(py::str("_engine_run_backward"))) continue;
    Choice choice{&cache};
    for (auto frame = py::reinterpret_borrow<py::object>(top); !frame.is_none();
         frame = frame.attr("f_back")) {
      auto* const code = reinterpret_cast<PyCodeObject*>(frame.attr("f_code").ptr());
      if (choice.consider(code, frame.attr("f_lasti").cast<int>())) break;
    }
    if (choice.owner < best) {
      best = choice.owner;
      found = choice.line();
    } else if (choice.owner == best && choice.line() != found) {
      found = nullptr;
    }
  }
  return found;
}

const hostnpuSourceLine* find_source_line() {
  thread_local std::unique_ptr<Cache> cache;
  if (!cache) cache = std::make_unique<Cache>();
  Choice choice{cache.get()};
  visit_own_frames(
      [](PyCodeObject* code, int offset, void* context) -> int {
        return static_cast<Choice*>(context)->consider(code, offset);
      },
      &choice);
  if (choice.owner == Owner::User) return choice.line();

  const int graph_task = torch::autograd::get_current_graph_task_id();
  if (graph_task == -1) return choice.line();
  if (std::exchange(cache->graph_task, graph_task) != graph_task) {
    cache->backward_call = nullptr;
    cache->backward_call = find_backward_call(*cache);
  }
  const hostnpuSourceLine* const call = cache->backward_call;
  if (call == nullptr || choice.first_package == nullptr) {
    return call != nullptr ? call : choice.line();
  }
  // A package's own backward function or hook says more than the line that started the pass.
  return cache->both(call->own != nullptr ? call->own : call, choice.first_package);
}

}  // namespace

void start_source_lines(std::vector<std::string> frameworks, std::vector<std::string> tools) {
  registry.frameworks = std::move(frameworks);
  registry.tools = std::move(tools);
  running = true;
}

void stop_source_lines() {
  running = false;
  // The wait is bounded because the child of a fork inherits the count but not the threads.
  for (int waits = 0; waits < 100 && walks_in_progress != 0; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

const hostnpuSourceLine* current_source_line() noexcept {
  const hostnpuSourceLine* source = nullptr;
  ++walks_in_progress;
  try {
    if (running) source = find_source_line();
  } catch (const std::exception&) {
    source = nullptr;  // A finding without a line is better than a launch that fails.
  }
  walks_in_progress.fetch_sub(1, std::memory_order_release);
  return source;
}

}  // namespace hostnpu::python
