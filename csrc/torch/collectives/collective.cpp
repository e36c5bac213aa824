#include "torch/collectives/collective.h"

#include <c10/util/ArrayRef.h>
#include <c10/util/accumulate.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "hostnpu/chips.h"
#include "torch/client/status.h"

namespace hostnpu::backend::hccl {
namespace {

// One machine may stand for several nodes of torchrun's, each with cards of its own.
std::string card_of(c10::DeviceIndex device) {
  static const std::string machine = [] {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    const char* const node = std::getenv("GROUP_RANK");
    return c10::str(host.data(), '/', node != nullptr ? node : "", '/');
  }();
  int32_t physical = 0;
  check(hostnpuGetPhysicalDevice(device, &physical), "hostnpuGetPhysicalDevice");
  return machine + std::to_string(physical);
}

c10::IntArrayRef shape_of(const hostnpuOperand& operand) { return {operand.shape, operand.rank}; }

}  // namespace

std::string dtype_name(c10::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

Collective::Collective(std::string_view kind, int ranks) : ranks_(ranks) {
  schedule_.name = c10::str("hccl::", kind);
  agree_on(kind);
}

Buffer Collective::add(const hostnpuOperand& operand, c10::ScalarType dtype) {
  void* host = nullptr;
  if (operand.bytes != 0) {
    check(hostnpuGetHostPointer(operand.address, operand.bytes, &host), "hostnpuGetHostPointer");
  }
  operands_.push_back(operand);
  dtypes_.push_back(dtype);
  return {static_cast<std::byte*>(host), c10::multiply_integers(shape_of(operand)), dtype};
}

std::vector<Buffer> Collective::split(Buffer whole, int64_t count) {
  std::vector<Buffer> parts(ranks_);
  if (expect(whole.count == count * ranks_, "a tensor has ", whole.count, " elements where ",
             ranks_, " ranks of ", count, " need ", count * ranks_)) {
    for (int rank = 0; rank < ranks_; ++rank) parts[rank] = whole.slice(rank * count, count);
  }
  return parts;
}

void Collective::check_rank(std::string_view role, int64_t rank) const {
  TORCH_CHECK(rank >= 0 && rank < ranks_, name(), ": The ", role, " must be a rank from 0 to ",
              ranks_ - 1, ", but got ", rank, error_line(ErrorCode::DistributedParameter));
}

int Collective::root(int64_t rank) {
  check_rank("root", rank);
  options_.push_back(c10::str("root=", rank));
  agree_on(options_.back());
  return static_cast<int>(rank);
}

void Collective::pair_with(int peer, bool sending, int tag, Buffer buffer) {
  check_rank(sending ? "destination" : "source", peer);
  TORCH_CHECK(tag >= 0, name(), ": The tag must not be negative, but got ", tag,
              error_line(ErrorCode::DistributedParameter));
  pairing_ = {peer, sending};
  schedule_.terms.clear();  // The two ends make different calls.
  if (tag != 0) options_.push_back(c10::str("tag=", tag));
  schedule_.tag = tag;
  agree_on(buffer.count, buffer.dtype);
  sending ? send(peer, buffer) : receive(peer, buffer);
}

void Collective::send_to_all(Buffer buffer) {
  for (int rank = 0; rank < ranks_; ++rank) send(rank, buffer);
}

void Collective::send_to_each(const std::vector<Buffer>& buffers) {
  for (int rank = 0; rank < ranks_; ++rank) send(rank, buffers[rank]);
}

void Collective::receive_from_each(const std::vector<Buffer>& buffers) {
  for (int rank = 0; rank < ranks_; ++rank) receive(rank, buffers[rank]);
}

void Collective::reduce(Reduction reduction) {
  const c10::ScalarType dtype = dtypes_.back();
  if (const std::string reason = why_irreducible(reduction.reducer, dtype); !reason.empty()) {
    TORCH_CHECK(can_reduce(dtype) && tolerates(reason), name(), ": ", reason,
                error_line(ErrorCode::DistributedUnsupported));
  }
  check_reducer(name(), reduction.reducer, dtype);
  if (schedule_.reductions.empty()) options_.push_back(c10::str("op=", reduction.reducer.name));
  agree_on(reduction.reducer.name, ' ', dtype);
  for (const Buffer& input : reduction.inputs) {
    expect(input.dtype == dtype && reduction.output.dtype == dtype, "the dtypes differ");
    agree_on(input.count);
  }
  schedule_.reductions.push_back(std::move(reduction));
}

Schedule Collective::take_schedule() {
  std::vector<std::string> arguments;
  arguments.reserve(operands_.size());
  for (size_t index = 0; index < operands_.size(); ++index) {
    arguments.push_back(c10::str(dtype_name(dtypes_[index]), shape_of(operands_[index])));
  }
  constexpr size_t kListed = 6;
  if (arguments.size() > kListed) {
    arguments.resize(kListed);
    arguments.push_back(c10::str("and ", operands_.size() - kListed, " more"));
  }
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  if (!operands_.empty()) schedule_.card = card_of(device_);
  schedule_.consistent = complaint_.empty();
  schedule_.passed = c10::str(name(), '(', c10::Join(", ", arguments), ')',
                              schedule_.consistent ? "" : ", but ", complaint_);
  return std::move(schedule_);
}

}  // namespace hostnpu::backend::hccl
