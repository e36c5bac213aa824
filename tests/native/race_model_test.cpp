// The race checker against a model that keeps every access as a set of bytes, and the order of a
// program as sets of tasks.
#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "runtime/limits.h"
#include "runtime/race/footprint.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

using Set = std::set<size_t>;

constexpr size_t kBufferBytes = 256;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  size_t below(size_t bound) { return engine_() % bound; }

 private:
  std::mt19937 engine_;
};

bool intersect(const Set& a, const Set& b) {
  return std::ranges::any_of(a, [&](size_t byte) { return b.contains(byte); });
}

// Any strides at all: permuted, broadcast, with gaps, overlapping themselves.
struct View {
  View(Dice& dice, size_t max_rank) : width(size_t{1} << dice.below(3)) {
    Set starts{0};
    for (size_t axis = dice.below(max_rank + 1); axis > 0; --axis) {
      shape.push_back(static_cast<int64_t>(1 + dice.below(3)));
      strides.push_back(static_cast<int64_t>(dice.below(40 / width / max_rank + 4)));
      for (const size_t start : Set(starts)) {
        for (int64_t step = 0; step < shape.back(); ++step) {
          starts.insert(start + (step * strides.back() * width));
        }
      }
    }
    extent = *starts.rbegin() + width;
    offset = dice.below(std::min<size_t>(48, kBufferBytes - extent + 1));
    for (const size_t start : starts) {
      for (size_t byte = 0; byte < width; ++byte) bytes.insert(offset + start + byte);
    }
  }

  Operand in(const char* buffer, Access access) const {
    const DType dtype = width == 1 ? DType::Int8 : width == 2 ? DType::Int16 : DType::Int32;
    return {"x", buffer + offset, extent, dtype, shape, strides, access};
  }

  size_t width;
  size_t offset = 0;
  size_t extent = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  Set bytes;
};

TEST(race_model_footprints_overlap_exactly_when_they_share_a_byte) {
  const std::array<char, kBufferBytes> buffer{};
  Dice dice(1);
  int interleaved = 0;
  for (int trial = 0; trial < 40'000; ++trial) {
    const bool exact = trial % 4 != 0;
    const View a(dice, exact ? runtime::kMaxStridedAxes : 5);
    const View b(dice, exact ? runtime::kMaxStridedAxes : 5);
    const auto first = runtime::Footprint::of(a.in(buffer.data(), Access::Read));
    const auto second = runtime::Footprint::of(b.in(buffer.data(), Access::Read));
    const bool shared = intersect(a.bytes, b.bytes);
    if (exact || !shared) expect_equal(overlap(first, second), shared);
    if (!shared && first.spans_meet(second)) ++interleaved;
  }
  expect(interleaved > 1000);
}

TEST(race_model_large_slices_are_told_apart) {
  const auto slice = [](uintptr_t element, std::vector<int64_t> shape, std::vector<int64_t> steps) {
    return runtime::Footprint::of(
        {"x", std::bit_cast<void*>(4 * element), 0, DType::Float, shape, steps, Access::Read});
  };
  constexpr int64_t kSide = 1'000'000;
  const auto column = [&](int64_t index) { return slice(index, {kSide}, {kSide}); };
  expect(!overlap(column(3), column(4)));
  expect(overlap(column(kSide - 1), slice(0, {kSide}, {kSide + 1})));
  expect(!overlap(slice(0, {kSide * kSide}, {2}), slice(1, {kSide}, {6})));
  expect(overlap(slice(0, {kSide * kSide}, {2}), slice(1, {kSide}, {7})));
  expect(!overlap(slice(0, {kSide, 500}, {kSide, 1}), slice(500, {500, kSide}, {1, kSide})));
  expect(overlap(slice(0, {kSide, 501}, {kSide, 1}), slice(500, {500, kSide}, {1, kSide})));
}

class Program {
 public:
  explicit Program(unsigned seed) : dice_(seed) {
    for (size_t index = 1; index < streams_.size(); ++index) streams_[index].handle = new_stream();
    for (Event& event : events_) ok(aclrtCreateEvent(&event.handle));
    for (Buffer& buffer : buffers_) buffer.address = device_memory(kBufferBytes);
  }

  // Returns whether the model holds the step to be a race.
  bool step() {
    Stream& stream = streams_.at(dice_.below(streams_.size()));
    Event& event = events_.at(dice_.below(events_.size()));
    Buffer& buffer = buffers_.at(dice_.below(buffers_.size()));
    const size_t choice = dice_.below(100);
    if (choice < 35) return launch_on(stream, buffer);
    if (choice < 45) return copy_on(stream, buffer);
    if (choice < 50) return read_on_host(buffer);
    if (choice < 53) return upload_on(stream, buffer);
    if (choice < 70) {
      ok(aclrtRecordEvent(event.handle, stream.handle));
      event.after = stream.after;
    } else if (choice < 88) {
      ok(aclrtStreamWaitEvent(stream.handle, event.handle));
      stream.after.insert(event.after.begin(), event.after.end());
    } else if (choice < 97) {
      wait_on_host(stream, event);
    } else {
      ok(aclrtFree(buffer.address));
      buffer = {device_memory(kBufferBytes), {}};
    }
    return false;
  }

 private:
  struct Stream {
    aclrtStream handle = nullptr;
    Set after;  // The tasks that its next one comes after.
  };
  using Event = Stream;

  struct Touch {
    size_t task;
    Set bytes;
    bool writes;
  };

  struct Buffer {
    char* address = nullptr;
    std::vector<Touch> touches;
  };

  bool races(const Set& after, const Buffer& buffer, const Set& bytes, bool writes) const {
    return std::ranges::any_of(buffer.touches, [&](const Touch& past) {
      return (writes || past.writes) && !after.contains(past.task) && !host_.contains(past.task) &&
             intersect(bytes, past.bytes);
    });
  }

  bool touch(Stream& stream, Buffer& buffer, const Set& bytes, bool writes) {
    const bool race = races(stream.after, buffer, bytes, writes);
    buffer.touches.push_back({++tasks_, bytes, writes});
    stream.after.insert(tasks_);
    return race;
  }

  bool launch_on(Stream& stream, Buffer& buffer) {
    const View view(dice_, runtime::kMaxStridedAxes);
    const auto access = static_cast<Access>(1 + dice_.below(3));
    launch(stream.handle, {view.in(buffer.address, access)});
    return touch(stream, buffer, view.bytes, access != Access::Read);
  }

  // Two rows of three bytes.
  static Set rows(size_t offset, size_t pitch) {
    return {offset, offset + 1, offset + 2, offset + pitch, offset + pitch + 1, offset + pitch + 2};
  }

  bool copy_on(Stream& stream, Buffer& source) {
    Buffer& destination = buffers_.at(dice_.below(buffers_.size()));
    const size_t from = dice_.below(64);
    const size_t to = dice_.below(64);
    ok(aclrtMemcpy2dAsync(destination.address + to, 9, source.address + from, 5, 3, 2,
                          ACL_MEMCPY_DEVICE_TO_DEVICE, stream.handle));
    const bool reading = touch(stream, source, rows(from, 5), false);
    return touch(stream, destination, rows(to, 9), true) || reading;
  }

  bool read_on_host(const Buffer& buffer) {
    const size_t offset = dice_.below(64);
    download(buffer.address + offset, 6);
    return races({}, buffer, rows(offset, 3), false);
  }

  bool upload_on(Stream& stream, Buffer& buffer) {
    const size_t offset = dice_.below(64);
    ok(aclrtMemcpyAsync(buffer.address + offset, 6, "pageable", 6, ACL_MEMCPY_HOST_TO_DEVICE,
                        stream.handle));
    const bool race = touch(stream, buffer, rows(offset, 3), true);
    learn(stream.after);
    return race;
  }

  void wait_on_host(Stream& stream, const Event& event) {
    const size_t choice = dice_.below(6);
    aclrtStreamStatus stream_status{};
    aclrtEventRecordedStatus event_status{};
    if (choice == 0) ok(aclrtSynchronizeEvent(event.handle));
    if (choice == 1) ok(aclrtQueryEventStatus(event.handle, &event_status));
    if (choice == 2) ok(aclrtSynchronizeStream(stream.handle));
    if (choice == 3) ok(aclrtStreamQuery(stream.handle, &stream_status));
    if (choice == 4 && stream.handle == nullptr) return;
    if (choice == 4) {
      ok(aclrtDestroyStream(stream.handle));
      stream.handle = new_stream();
    }
    if (choice == 5) {
      ok(aclrtSynchronizeDevice());
      for (const Stream& each : streams_) learn(each.after);
    }
    learn(choice < 2 ? event.after : stream.after);
  }

  void learn(const Set& tasks) { host_.insert(tasks.begin(), tasks.end()); }

  Dice dice_;
  std::array<Stream, 4> streams_{};
  std::array<Event, 3> events_{};
  std::array<Buffer, 2> buffers_{};
  Set host_;  // The tasks that the host knows to be over.
  size_t tasks_ = 0;
};

TEST(race_model_agrees_with_the_checker_at_every_step_of_random_programs) {
  std::array<int, 2> outcomes{};
  for (unsigned seed = 0; seed < 300; ++seed) {
    open_device();
    Program program(seed);
    for (int step = 0; step < 200; ++step) {
      const bool expected = program.step();
      if (findings().empty() == expected) {
        fail_test(concat("seed ", seed, ", step ", step, expected ? ": missed" : ": false alarm"),
                  Where::current());
      }
      ++outcomes.at(expected ? 1 : 0);
      ok(hostnpuClearFindings());
    }
    ok(aclFinalize());
  }
  expect(outcomes[1] > 2000 && outcomes[0] > 2000);
}

}  // namespace
}  // namespace hostnpu::test
