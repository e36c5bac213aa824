#include "runtime/transfer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>

#include "base/error.h"
#include "kernels/threads.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/dry.h"
#include "runtime/limits.h"
#include "runtime/pages.h"
#include "runtime/race/check.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"
#include "runtime/task.h"

namespace hostnpu::runtime {
namespace {

constexpr size_t kDestination = 0;
constexpr size_t kSource = 1;

// A transfer of two pieces or more is shared among the threads.
constexpr size_t kPieceBytes = 512 * kKiB;
// Of a transfer that a dry run skips. Reading pinned memory for a digest commits it.
constexpr size_t kWatchedBytesWhenSkipped = 4 * kKiB;

// One side of a transfer.
class Side {
 public:
  Side(std::string_view name, const void* address, size_t pitch, const Transfer& transfer,
       Access access)
      : name_(name), address_(address), access_(access) {
    if (transfer.height == 1) pitch = transfer.width;
    constexpr size_t kLargest = std::numeric_limits<int64_t>::max();
    if (transfer.width > kLargest || transfer.height - 1 > (kLargest - transfer.width) / pitch) {
      fail(Status::InvalidParam, "the size of ", name, " overflows");
    }
    shape_ = {static_cast<int64_t>(transfer.height), static_cast<int64_t>(transfer.width)};
    strides_ = {static_cast<int64_t>(pitch), 1};
  }

  size_t bytes() const { return (strides_[0] * (shape_[0] - 1)) + shape_[1]; }
  Operand operand() const {
    return {name_, address_, bytes(), DType::UInt8, shape_, strides_, access_};
  }

  PinnedRows rows_in(const Allocation& pinned) const {
    const bool dense = strides_[0] == shape_[1];
    return {static_cast<const std::byte*>(address_),
            pinned.host_pointer(address_),
            static_cast<size_t>(strides_[0]),
            dense ? bytes() : shape_[1],
            dense ? 1 : static_cast<size_t>(shape_[0]),
            pinned.offset_of(address_) + bytes() >= pinned.used_bytes};
  }

 private:
  std::string_view name_;
  const void* address_;
  Access access_;
  std::array<int64_t, 2> shape_{};
  std::array<int64_t, 2> strides_{};
};

bool is_pinned(const AllocationRef& memory) {
  return memory && memory->kind == Allocation::Kind::Pinned;
}

bool on_device(const AllocationRef& memory) { return memory && !is_pinned(memory); }

struct Row {
  std::byte* destination;
  const std::byte* source;
  size_t bytes;
  uint8_t fill;

  void move(size_t begin, size_t end) const {
    if (source != nullptr) {
      std::memmove(destination + begin, source + begin, end - begin);
    } else {
      std::memset(destination + begin, fill, end - begin);
    }
  }

  bool overlaps_itself() const {
    return source != nullptr && std::less<const std::byte*>{}(destination, source + bytes) &&
           std::less<const std::byte*>{}(source, destination + bytes);
  }
};

void move_row(Row row) {
  if (row.bytes < 2 * kPieceBytes || row.overlaps_itself()) {
    row.move(0, row.bytes);
    return;
  }
  const auto move_pieces = [](void* context, int64_t begin, int64_t end) {
    const Row& whole = *static_cast<const Row*>(context);
    whole.move(begin * kPieceBytes, std::min(end * kPieceBytes, whole.bytes));
  };
  kernels::run_parallel(static_cast<int64_t>((row.bytes + kPieceBytes - 1) / kPieceBytes),
                        move_pieces, &row);
}

class TransferBody final : public Body {
 public:
  TransferBody(const Transfer& transfer, Direction direction)
      : transfer_(transfer),
        direction_(direction),
        sides_{
            Side("dst", transfer.destination, transfer.destination_pitch, transfer, Access::Write),
            Side("src", transfer.source,
                 is_fill() ? transfer.destination_pitch : transfer.source_pitch, transfer,
                 Access::Read)} {}

  static Task task_of(const std::shared_ptr<TransferBody>& body) {
    Task task{.name = body->transfer_.name,
              .kind = TaskKind::Copy,
              .body = body,
              .copied_dtype = body->transfer_.dtype};
    for (size_t side = 0; side < (body->is_fill() ? 1 : 2); ++side) {
      task.operands.push_back(body->sides_.at(side).operand());
    }
    return task;
  }

  bool uses_ordinary_memory(const Lock& lock) const {
    return find_allocation(lock, transfer_.destination) == nullptr ||
           (!is_fill() && find_allocation(lock, transfer_.source) == nullptr);
  }

  static void check_peers(const Lock& lock, const Binding& memory) {
    const AllocationRef& to = memory.allocation(kDestination);
    const AllocationRef& from = memory.allocation(kSource);
    if (on_device(to) && on_device(from) && to->device != from->device &&
        !are_peers(lock, to->device, from->device)) {
      fail(Status::InvalidHandle, "src is on device ", from->device, " and dst on device ",
           to->device, "; call aclrtDeviceEnablePeerAccess first");
    }
  }

  // The pinned side, if there is one, is watched from the time that this has run.
  void accept(Lock& lock, Submission& submission) const override {
    check_peers(lock, submission.memory);
    check_direction(submission.memory);
    const Timeline& stream = submission.stream.timeline;
    for (const size_t side : {kDestination, kSource}) {
      const AllocationRef& memory = submission.memory.allocation(side);
      if (!is_pinned(memory) || !checks_races()) continue;
      submission.state = PinnedTransfer{sides_.at(side).rows_in(*memory),
                                        side == kDestination,
                                        transfer_.name,
                                        submission.source,
                                        stream.name,
                                        stream.slot,
                                        submission.tick};
    }
  }

  Progress run(Lock& lock, Submission& submission) const override {
    move(lock, submission.memory, std::any_cast<PinnedTransfer>(&submission.state),
         submission.knowledge, submission.source);
    return Progress::Done;
  }

  void skip(Lock& lock, Submission& submission) const override {
    if (auto* const watched = std::any_cast<PinnedTransfer>(&submission.state)) {
      PinnedRows& rows = watched->rows;
      rows.ends_buffer &= rows.height == 1 && rows.width <= kWatchedBytesWhenSkipped;
      rows.height = 1;
      rows.width = std::min(rows.width, kWatchedBytesWhenSkipped);
    }
    run(lock, submission);
  }

  void move(Lock& lock, const Binding& memory, const PinnedTransfer* watched, Knowledge knowledge,
            const SourceLine* source) const {
    const bool reaches_host = !on_device(memory.allocation(kDestination));
    const bool stays_on_host = reaches_host && !on_device(memory.allocation(kSource));
    if (is_pinned(memory.allocation(kDestination))) {
      const auto* const begin = static_cast<const std::byte*>(transfer_.destination);
      end_watches_within(lock, begin, begin + sides_[kDestination].bytes());
    }
    size_t digest = 0;
    {
      const Unlocked unlocked(lock);
      if (knowledge != Knowledge::Unknown ||
          (stays_on_host && (!is_fill() || transfer_.fill != 0))) {
        move_rows(memory.hosts());
      } else if (reaches_host) {
        blank_rows(memory);
      }
      if (knowledge != Knowledge::Known && reaches_host && !stays_on_host)
        report_placeholder(source);
      if (watched != nullptr) digest = take_digest(*watched);
    }
    // Pinned memory that was freed in the meantime is about to be someone else's.
    if (watched != nullptr && find_allocation(lock, watched->rows.address) != nullptr) {
      watch(lock, *watched, digest);
    }
  }

 private:
  bool is_fill() const { return transfer_.source == nullptr; }

  void check_direction(const Binding& memory) const {
    if (is_fill()) return;
    const bool to_device = on_device(memory.allocation(kDestination));
    const bool from_device = on_device(memory.allocation(kSource));
    if (direction_ == Direction::FromAddresses) {
      if (to_device || from_device) return;
      fail(Status::NotSupported, "src and dst are both host memory; use aclrtMemcpy");
    }
    if (to_device != (direction_ != Direction::DeviceToHost) ||
        from_device != (direction_ != Direction::HostToDevice)) {
      fail(Status::InvalidHandle, "kind does not match the addresses: src is ",
           from_device ? "device" : "host", " memory and dst is ", to_device ? "device" : "host",
           " memory");
    }
  }

  void move_rows(std::span<std::byte* const> hosts) const {
    for (size_t row = 0; row < transfer_.height; ++row) {
      move_row({hosts[kDestination] + (row * transfer_.destination_pitch),
                is_fill() ? nullptr : hosts[kSource] + (row * transfer_.source_pitch),
                transfer_.width, transfer_.fill});
    }
  }

  void blank_rows(const Binding& memory) const {
    for (size_t row = 0; row < transfer_.height; ++row) {
      blank_pages(memory.hosts()[kDestination] + (row * transfer_.destination_pitch),
                  transfer_.width, is_pinned(memory.allocation(kDestination)));
    }
  }

  Transfer transfer_;
  Direction direction_;
  std::array<Side, 2> sides_;
};

bool is_empty(const Transfer& transfer) { return transfer.width == 0 || transfer.height == 0; }

}  // namespace

// This is no task, since it is on no stream.
void transfer_now(const Transfer& transfer) {
  if (is_empty(transfer)) return;
  const SourceLine* const source = source_of_call();
  const auto body = std::make_shared<TransferBody>(transfer, Direction::FromAddresses);
  const Task task = TransferBody::task_of(body);
  const OperandList& operands = task.operands;
  Lock lock = lock_runtime();
  refuse_memory_call_in_capture(lock);
  Binding memory(2);
  for (size_t side = 0; side < operands.size(); ++side) {
    const Operand& operand = operands[side];
    memory.bind(side, resolve(lock, operand.name, operand.address, operand.bytes), operand.address);
  }
  TransferBody::check_peers(lock, memory);
  await_holds(lock, operands);
  RaceCheck races({transfer.name, source, nullptr});
  for (size_t side = 0; side < operands.size(); ++side) {
    races.check(memory.allocation(side), operands[side]);
  }
  races.refuse_if_strict(lock);
  std::optional<DrySubmission> dry;
  if (is_dry()) dry.emplace(task, memory, /*skips_body=*/false);
  body->move(lock, memory, nullptr, dry ? dry->knowledge() : Knowledge::Known, source);
  if (dry) dry->write_placeholders();
  races.report(lock);
  report_touches(lock);
}

void transfer_on(void* stream, const Transfer& transfer, Direction direction) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  const auto target = stream_for_work(lock, stream).shared_from_this();
  if (is_empty(transfer)) return;
  const auto body = std::make_shared<TransferBody>(transfer, direction);
  const Task task = TransferBody::task_of(body);
  const bool blocks = body->uses_ordinary_memory(lock);
  if (blocks) {
    refuse_wait_in_capture(*target);
    target->check_may_wait();
  }
  await_holds(lock, task.operands, Holds::OfCallers);
  // What other threads submit while the copy runs is not waited for.
  const Clock earlier = blocks ? target->timeline.waited : Clock{};
  const Tick tick = submit(lock, *target, task, source).tick;
  if (blocks) {
    const bool late = target->checks_late();
    target->await(lock, tick);
    if (late) host_clock.join(target->timeline.waited);
    host_clock.advance(target->timeline.slot, tick);
    order_host_after(lock, earlier);
  }
  report_touches(lock);
}

}  // namespace hostnpu::runtime
