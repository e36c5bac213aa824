// One rank's side of a collective, as data: its operands, and the transfers between them.
#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "torch/collectives/reduction.h"
#include "torch/collectives/transport.h"

namespace hostnpu::backend::hccl {

// "float32"
std::string dtype_name(c10::ScalarType dtype);

// The part of a call that goes to another thread. It owns no tensor, because releasing one can need
// Python's lock, which a thread that waits for the call may hold.
struct Schedule {
  std::string name;
  std::string terms;   // What every rank must have in common.
  std::string passed;  // What this rank passed, for messages.
  bool consistent = true;
  int tag = 0;
  std::string card;  // The device on its machine, or empty for a call without tensors.
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Reduction> reductions;
};

// Its methods throw for what a card refuses.
class Collective {
 public:
  Collective(std::string_view kind, int ranks);
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  // Adds a contiguous operand, and gives the host memory behind it. Its shape must stay valid.
  Buffer add(const hostnpuOperand& operand, c10::ScalarType dtype);

  // Gives one buffer for each rank.
  std::vector<Buffer> split(Buffer whole, int64_t count);

  int root(int64_t rank);

  // Makes this a transfer with one rank, in which the others take no part.
  void pair_with(int peer, bool sending, int tag, Buffer buffer);

  void send(int peer, Buffer buffer) { schedule_.sends.push_back({peer, buffer}); }
  void receive(int peer, Buffer buffer) { schedule_.receives.push_back({peer, buffer}); }
  void send_to_all(Buffer buffer);
  void send_to_each(const std::vector<Buffer>& buffers);
  void receive_from_each(const std::vector<Buffer>& buffers);
  void reduce(Reduction reduction);

  // For sizes that do not fit each other. The other ranks may hold sizes that do, and would wait
  // for a rank that threw by itself, so this is reported when the ranks compare their calls.
  template <class... Parts>
  bool expect(bool condition, const Parts&... complaint) {
    if (!condition && complaint_.empty()) complaint_ = c10::str(complaint...);
    return condition;
  }

  template <class... Parts>
  void agree_on(const Parts&... term) {
    schedule_.terms += c10::str(term..., ';');
  }

  void set_device(c10::DeviceIndex device) { device_ = device; }

  struct Pairing {
    int peer;
    bool sending;
  };

  const std::string& name() const { return schedule_.name; }
  c10::DeviceIndex device() const { return device_; }
  const std::optional<Pairing>& pairing() const { return pairing_; }
  int ranks() const { return ranks_; }
  const std::vector<hostnpuOperand>& operands() const { return operands_; }
  Schedule take_schedule();

 private:
  // Whether a call may go ahead although a card refuses it.
  virtual bool tolerates(const std::string& /*reason*/) const { return false; }
  void check_rank(std::string_view role, int64_t rank) const;

  int ranks_;
  c10::DeviceIndex device_ = -1;
  std::optional<Pairing> pairing_;
  std::vector<c10::ScalarType> dtypes_;  // Of the operands.
  std::vector<hostnpuOperand> operands_;
  std::vector<std::string> options_;
  std::string complaint_;
  Schedule schedule_;
};

}  // namespace hostnpu::backend::hccl
