// The one way onto a stream. Kernels, copies, events, callbacks and a client's own work are tasks.
#pragma once

#include <any>
#include <memory>
#include <string_view>

#include "runtime/binding.h"
#include "runtime/client.h"
#include "runtime/hold.h"
#include "runtime/operand.h"
#include "runtime/stream.h"

namespace hostnpu::runtime {

// One submission of a task, from `submit` until it has run. It lives and dies under the lock.
struct Submission {
  Stream& stream;
  const SourceLine* source;
  Binding memory;                          // Of the operands, and then the workspace.
  Tick tick = 0;                           // Its place on the stream.
  HoldOwner hold{};                        // If the task asks for one.
  Knowledge knowledge = Knowledge::Known;  // Of its results. Only a dry run has other ones.
  std::any state{};                        // What `Body::accept` leaves for `Body::run`.

  // Sets a fault of the stream, unless the body ran on placeholders, which may be the cause.
  void fail(std::string message, Status status) const;
};

// What a task does. It keeps no state between submissions, so it can be submitted again.
class Body {
 public:
  virtual ~Body() = default;

  // Called by `submit`, with the operands resolved. It may throw to refuse the submission.
  virtual void accept(Lock& /*lock*/, Submission& /*submission*/) const {}

  // Called when all earlier tasks of the stream have run. An exception is a fault of the stream.
  virtual Progress run(Lock& lock, Submission& submission) const = 0;

  // Called in place of `run` when a dry run does not compute the task.
  virtual void skip(Lock& /*lock*/, Submission& /*submission*/) const {}
};

enum class TaskKind : uint8_t {
  Operator,  // Traced. An operand outside its allocation is a fault of the stream, as on a card.
  Host,      // A client's own code. Traced as the host route.
  Copy,      // Not traced. Its operands may be the host's memory too.
  Control,   // An event or a callback. It has no operands, and is never skipped.
};

// A value: it holds addresses, but keeps no memory alive.
struct Task {
  std::string_view name{};  // "aclnnMul". Static storage.
  TaskKind kind = TaskKind::Control;
  OperandList operands{};
  std::shared_ptr<const Body> body{};  // Null if the submitter does the work itself.
  const void* workspace = nullptr;
  size_t workspace_bytes = 0;
  // The work goes on in another thread after the body has returned. Each submission takes a hold on
  // the operands, which the body hands over to that thread.
  bool holds_memory = false;
  // What it touches, or what it is ordered after, is known only when the stream reaches it.
  bool checks_late = false;
  size_t unlisted_operands = 0;            // At the end. Traces leave them out.
  bool on_host_route = false;              // An operator that traces show as the host route.
  DType copied_dtype = DType::Undefined;   // What the bytes of a transfer hold.
  const SourceLine* planned_at = nullptr;  // For a submission by a thread that has no source line.
};

enum class Mode : uint8_t { Run, SkipBody };

struct Submitted {
  Tick tick;
  void* hold;
};

// Checks the operands' bounds, checks for races, traces the task, and then runs its body in the
// stream's order: at once and on this thread, unless the stream is blocked. Never waits for that.
// On a stream that is capturing, it only records the task. `task` need only outlive the call.
// `source` comes from `source_of_call`.
Submitted submit(Lock& lock, Stream& stream, const Task& task, const SourceLine* source = nullptr,
                 Mode mode = Mode::Run);

// The same for an aclrtStream, where null is the default one.
Submitted submit(void* stream, const Task& task, Mode mode = Mode::Run);

// For a body: does all of that for another task, as a part of the submission that is running.
void run_within(Lock& lock, const Submission& outer, const Task& task, const SourceLine* source);

// For the body of a task that checks late: shows the race checker what it has touched.
void declare_accesses(Lock& lock, const Submission& submission, std::string_view name,
                      std::span<const Operand> operands);

// Whether a task with these operands would have to wait before it runs.
bool would_wait(void* stream, std::span<const Operand> operands);

}  // namespace hostnpu::runtime
