#include "runtime/value_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <limits>
#include <sstream>

#include "base/error.h"
#include "runtime/floats.h"

namespace hostnpu::runtime {
namespace {

constexpr uint64_t kSums = 16;

int value_log = -1;

// Each element goes into one sum, with a sign, both chosen by a hash of its position. So the
// distance between the sums of two results estimates that between the results.
struct Sketch {
  std::array<double, kSums> sums{};
  uint64_t not_finite = 0;
  uint64_t position = 0;

  void add(bool is_finite, double value) {
    uint64_t hash = ++position * 0x9E3779B97F4A7C15;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93 >> 56;
    if (is_finite) {
      sums[hash % kSums] += (hash & kSums) != 0 ? value : -value;
    } else {
      ++not_finite;
    }
  }
};

}  // namespace

void start_value_log(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) fail(Status::InvalidParam, "cannot write '", path, "': ", std::strerror(errno));
  const Lock lock = lock_runtime();
  if (value_log >= 0) close(value_log);
  value_log = file;
}

bool logs_values(const Lock& /*lock*/) { return value_log >= 0; }

void log_values(const Lock& /*lock*/, std::string_view name, const SourceLine* source,
                std::span<const Operand> operands, std::span<std::byte* const> hosts) {
  Sketch sketch;
  for (size_t index = 0; index < operands.size(); ++index) {
    if (operands[index].access == Access::Read) continue;
    for_each_float_run(operands[index], hosts[index],
                       [&](auto format, auto* first, int64_t count, int64_t step) {
                         for (int64_t at = 0; at < count; ++at) {
                           const auto bits = first[at * step].bits;
                           sketch.add(format.is_finite(bits), format.value(bits));
                         }
                       });
  }
  if (sketch.position == 0) return;
  std::ostringstream entry;
  entry.precision(std::numeric_limits<float>::max_digits10);
  entry << name << '\0' << (source != nullptr ? client().describe(source) : "") << '\0'
        << sketch.not_finite;
  for (const double sum : sketch.sums) entry << ' ' << sum;
  entry << '\0';
  const std::string text = entry.str();
  [[maybe_unused]] const ssize_t written = write(value_log, text.data(), text.size());
}

}  // namespace hostnpu::runtime
