#include "runtime/transfer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "kernels/threads.h"
#include "runtime/binding.h"
#include "runtime/context.h"
#include "runtime/hold.h"
#include "runtime/limits.h"
#include "runtime/race/check.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"

namespace hostnpu::runtime {
namespace {

constexpr size_t kDestination = 0;
constexpr size_t kSource = 1;

// A transfer of two pieces or more is shared among the threads.
constexpr size_t kPieceBytes = 512 * kKiB;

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

  const void* address() const { return address_; }
  size_t bytes() const { return (strides_[0] * (shape_[0] - 1)) + shape_[1]; }
  Operand operand() const {
    return {name_, address_, bytes(), DType::UInt8, shape_, strides_, access_};
  }

  Allocation* resolve_in(const Lock& lock) const {
    return address_ != nullptr ? resolve(lock, name_, address_, bytes()) : nullptr;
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

// A transfer whose sides have been resolved and bounds checked.
class TransferJob {
 public:
  TransferJob(const Lock& lock, const Transfer& transfer)
      : transfer_(transfer),
        sides_{
            Side("dst", transfer.destination, transfer.destination_pitch, transfer, Access::Write),
            Side("src", transfer.source,
                 is_fill() ? transfer.destination_pitch : transfer.source_pitch, transfer,
                 Access::Read)} {
    for (const size_t side : {kDestination, kSource}) {
      binding_.bind(side, sides_.at(side).resolve_in(lock), sides_.at(side).address());
    }
    const AllocationRef& to = memory(kDestination);
    const AllocationRef& from = memory(kSource);
    if (on_device(to) && on_device(from) && to->device != from->device &&
        !are_peers(lock, to->device, from->device)) {
      fail(Status::InvalidHandle, "src is on device ", from->device, " and dst on device ",
           to->device, "; call aclrtDeviceEnablePeerAccess first");
    }
  }

  bool uses_ordinary_memory() const {
    return !memory(kDestination) || (!is_fill() && !memory(kSource));
  }

  void check_direction(Direction direction) const {
    if (is_fill()) return;
    const bool to_device = on_device(memory(kDestination));
    const bool from_device = on_device(memory(kSource));
    if (direction == Direction::FromAddresses) {
      if (to_device || from_device) return;
      fail(Status::NotSupported, "src and dst are both host memory; use aclrtMemcpy");
    }
    if (to_device != (direction != Direction::DeviceToHost) ||
        from_device != (direction != Direction::HostToDevice)) {
      fail(Status::InvalidHandle, "kind does not match the addresses: src is ",
           from_device ? "device" : "host", " memory and dst is ", to_device ? "device" : "host",
           " memory");
    }
  }

  void order_accesses(Lock& lock, RaceCheck& races) const {
    if (any_hold()) {
      await_holds(lock, std::array{sides_[kDestination].operand(), sides_[kSource].operand()});
    }
    for (const size_t side : {kDestination, kSource}) {
      races.check(memory(side), sides_.at(side).operand());
    }
    races.refuse_if_strict(lock);
    for (const size_t side : {kDestination, kSource}) {
      races.record(memory(side), sides_.at(side).operand());
    }
  }

  // Has the pinned side, if there is one, watched from the time that this runs as the next task.
  void watch_as_next_task(const Timeline& stream, const SourceLine* source) {
    for (const size_t side : {kDestination, kSource}) {
      if (!is_pinned(memory(side))) continue;
      watched_ = {sides_.at(side).rows_in(*memory(side)),
                  side == kDestination,
                  transfer_.name,
                  source,
                  stream.name,
                  stream.slot,
                  stream.now + 1};
    }
  }

  void run(Lock& lock) const {
    if (is_pinned(memory(kDestination))) {
      const auto* const begin = static_cast<const std::byte*>(transfer_.destination);
      end_watches_within(lock, begin, begin + sides_[kDestination].bytes());
    }
    size_t digest = 0;
    {
      const Unlocked unlocked(lock);
      move_rows();
      if (watched_) digest = take_digest(*watched_);
    }
    // Pinned memory that was freed in the meantime is about to be someone else's.
    if (watched_ && find_allocation(lock, watched_->rows.address) != nullptr) {
      watch(lock, *watched_, digest);
    }
  }

  Progress operator()(Lock& lock, Stream& stream, Tick tick) const {
    try {
      if (!stream.skips(tick)) run(lock);
    } catch (const std::exception& error) {
      stream.set_fault(tick, concat(transfer_.name, ": ", error.what()));
    }
    return Progress::Done;
  }

 private:
  bool is_fill() const { return transfer_.source == nullptr; }
  const AllocationRef& memory(size_t side) const { return binding_.allocation(side); }

  void move_rows() const {
    const auto hosts = binding_.hosts();
    for (size_t row = 0; row < transfer_.height; ++row) {
      move_row({hosts[kDestination] + (row * transfer_.destination_pitch),
                is_fill() ? nullptr : hosts[kSource] + (row * transfer_.source_pitch),
                transfer_.width, transfer_.fill});
    }
  }

  Transfer transfer_;
  std::array<Side, 2> sides_;
  Binding binding_{2};
  std::optional<PinnedTransfer> watched_;
};

bool is_empty(const Transfer& transfer) { return transfer.width == 0 || transfer.height == 0; }

}  // namespace

void transfer_now(const Transfer& transfer) {
  if (is_empty(transfer)) return;
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  const TransferJob job(lock, transfer);
  RaceCheck races({transfer.name, source, nullptr});
  job.order_accesses(lock, races);
  job.run(lock);
  races.report(lock);
  report_touches(lock);
}

void transfer_on(void* stream, const Transfer& transfer, Direction direction) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  const auto target = stream_for_work(lock, stream).shared_from_this();
  if (is_empty(transfer)) return;
  TransferJob job(lock, transfer);
  job.check_direction(direction);
  const bool blocks = job.uses_ordinary_memory();
  if (blocks) target->check_may_wait();
  RaceCheck races({transfer.name, source, &target->timeline});
  job.order_accesses(lock, races);
  if (races.enabled()) job.watch_as_next_task(target->timeline, source);
  // What other threads submit while the copy runs is not waited for.
  const Tick tick = target->timeline.now + 1;
  const Clock earlier = blocks ? target->timeline.waited : Clock{};
  target->enqueue(lock, std::move(job));
  if (blocks) {
    target->await(lock, tick);
    host_clock.advance(target->timeline.slot, tick);
    order_host_after(lock, earlier);
  }
  races.report(lock);
  report_touches(lock);
}

}  // namespace hostnpu::runtime
