/* What only a simulator has. None of this exists on a card. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_H_
#define HOSTNPU_HOSTNPU_H_

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Settings ---- */

typedef struct hostnpuInfo {
  const char* soc;         /* "Ascend910B3" */
  const char* family;      /* "910", "310P", "310B", "A2", "A3" or "950" */
  int32_t socVersion;      /* 223 */
  uint64_t dtypes;         /* Bit n is set if the chip can compute in the aclDataType numbered n. */
  uint32_t deviceCount;    /* Visible devices. */
  uint64_t capacity;       /* Bytes per device. */
  uint64_t cardCapacity;   /* Bytes that the card itself has. */
  const char* kernelLevel; /* The one in use. */
  const char* availableKernelLevels; /* Separated by commas, best last. */
  bool strict;
  bool check;
  bool initialized; /* Until a device is first set, the fields follow the environment. */
} hostnpuInfo;

/* Does not initialise a device. Fails if a variable has a bad value. The strings are static. */
aclError hostnpuGetInfo(hostnpuInfo* info);

/* "DT_FLOAT", as messages spell it, or null for a number that is no dtype. Static. */
const char* hostnpuGetDataTypeName(aclDataType dtype);

/* ---- Threads ---- */

typedef void (*hostnpuRangeBody)(void* context, int64_t begin, int64_t end);

/* Must call `body` on disjoint ranges that cover [0, count), and return when all have ended. */
typedef void (*hostnpuParallelFor)(int64_t count, hostnpuRangeBody body, void* context);

/* Makes kernels take their threads from `hook`. Null restores the built-in pool. */
aclError hostnpuSetParallelFor(hostnpuParallelFor hook);

/* ---- Faults ---- */

/* Reports and clears the stream's kernel fault, if it has one, without synchronising. In strict
 * mode it also reports a race on pinned memory that has been found since the last synchronisation.
 */
aclError hostnpuTakeStreamFault(aclrtStream stream);

/* Statuses of hostnpu's own. A card returns neither. */
#define HOSTNPU_ERROR_COMMUNICATION 907001   /* A collective lost its connection, or timed out. */
#define HOSTNPU_ERROR_NOT_IMPLEMENTED 961001 /* hostnpu lacks what a card may well have. */

/* ---- Host launches: running the caller's own code on device memory ---- */

typedef enum hostnpuAccess HOSTNPU_ENUM_BASE {
  HOSTNPU_ACCESS_READ = 1,
  HOSTNPU_ACCESS_WRITE = 2,
  HOSTNPU_ACCESS_READ_WRITE = 3,
} hostnpuAccess;

typedef struct hostnpuOperand {
  const void* address; /* Of the first element, on the device. */
  size_t bytes;        /* From `address` to the end of the last element. */
  aclDataType dtype;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. */
  hostnpuAccess access;
} hostnpuOperand;

/* The host memory behind a range of one device allocation, valid until that is freed. */
aclError hostnpuGetHostPointer(const void* address, size_t bytes, void** host);

/* Waits until the stream's earlier tasks have run, so that the caller may do the next one itself.
 * Unlike a synchronisation, this orders nothing for the program. */
aclError hostnpuAwaitTurn(aclrtStream stream);

/* Declares work that the caller does itself through host pointers, so that it is bounds
 * checked, ordered and traced like any launch. With a null `name` it is a plain transfer, which
 * traces leave out. */
aclError hostnpuDeclareHostLaunch(const char* name, const hostnpuOperand* operands, size_t count,
                                  aclrtStream stream);

/* The same, but traces list only the first `listed` operands. The rest are the parts that the work
 * really touches of a listed one, which is then given with 0 bytes. */
aclError hostnpuDeclareHostLaunchOnParts(const char* name, const hostnpuOperand* operands,
                                         size_t count, size_t listed, aclrtStream stream);

typedef struct hostnpuHold hostnpuHold;

/* For a declared launch whose work goes on in another thread. Until any thread releases the hold,
 * a synchronisation of the device waits, and so does a launch or copy that conflicts with the
 * operands. This orders nothing for the program: such a conflict is still a race. */
aclError hostnpuHoldMemory(const hostnpuOperand* operands, size_t count, hostnpuHold** hold);
aclError hostnpuReleaseHold(hostnpuHold* hold);

/* That wait by itself, for work that is declared only after it has run. The first is a cheap test
 * of whether it could be needed. */
bool hostnpuAnyHold(void);
aclError hostnpuAwaitHolds(const hostnpuOperand* operands, size_t count);

/* Whether a task with these operands would have to wait on this stream. If not, the caller may do
 * the work at once, as after hostnpuAwaitTurn. */
aclError hostnpuWouldWait(const hostnpuOperand* operands, size_t count, aclrtStream stream,
                          bool* waits);

/* ---- Tasks: the caller's own code, run in a stream's order ---- */

typedef struct hostnpuTask hostnpuTask;

typedef struct hostnpuTaskRun {
  void* const* hosts;  /* The host memory behind each operand's address. Null for an empty one. */
  hostnpuHold* hold;   /* With holdsMemory. A body that succeeds must have it released. */
  const char* message; /* A body that fails may set this. It is copied when the body returns. */
} hostnpuTaskRun;

typedef struct hostnpuTaskInfo {
  const char* name; /* Null for a plain copy, which traces leave out. */
  const hostnpuOperand* operands;
  size_t operandCount;
  /* Runs on any thread, and must not wait for a stream. A status other than 0 is a fault of the
   * stream, which the next synchronisation returns. */
  aclError (*body)(void* context, hostnpuTaskRun* run);
  void* context;
  /* May be null. Called once, when nothing needs `context` any more. Must not call the runtime. */
  void (*release)(void* context);
  /* The work goes on in another thread after the body has returned. Until that thread releases the
   * hold, a later task that conflicts with the operands waits on its stream. */
  bool holdsMemory;
} hostnpuTaskInfo;

/* Copies `info`. If this fails, `release` is not called. A task keeps no device memory alive. */
aclError hostnpuCreateTask(const hostnpuTaskInfo* info, hostnpuTask** task);
/* Submissions that are still queued are not affected. */
aclError hostnpuDestroyTask(hostnpuTask* task);

#define HOSTNPU_SUBMIT_SKIP_BODY 1U      /* Check, order and trace the task, but compute nothing. */
#define HOSTNPU_SUBMIT_FINDS_OPERANDS 2U /* Its body calls hostnpuDeclareAccesses. */

/* Never waits for the stream. A task may be submitted any number of times. `hold` may be null; it
 * gets the hold that the body is given. In a capture it gets a stand-in for the hold of each
 * replay, which only hostnpuStreamWaitHold takes. */
aclError hostnpuSubmitTask(hostnpuTask* task, aclrtStream stream, uint32_t flags,
                           hostnpuHold** hold);

/* For a body that learns only by running what it touches. The task's own operands, given with 0
 * bytes, are then what traces list. In strict mode a race is a fault of the stream. */
aclError hostnpuDeclareAccesses(const hostnpuOperand* operands, size_t count);

/* Makes later tasks of the stream wait until the hold is released. Orders nothing for the program.
 * A hold that has been released already is no error. */
aclError hostnpuStreamWaitHold(aclrtStream stream, hostnpuHold* hold);

/* ---- Allocators ---- */

/* For an allocator that wants to reuse a range. Tells whether the event is complete and, if it is,
 * forgets the accesses to the range that precede it. Unlike a query, this orders nothing else. */
aclError hostnpuRetireAccesses(const void* address, size_t bytes, aclrtEvent event, bool* done);

/* Says that a block has gone back into the cache, for use on `stream`, which may be null. Races
 * with its next users are then one finding, and a replay that uses it is one too. `pool` is 0, or
 * the number of a pool that belongs to graphs. Those may go on using it. */
aclError hostnpuNoteFree(const void* address, size_t bytes, aclrtStream stream, uint64_t pool);
aclError hostnpuSetGraphPool(aclmdlRI modelRI, uint64_t pool);

/* ---- The program's language ---- */

/* Whatever the client makes of a place in the program. The runtime only keeps and compares these
 * pointers, so each must last as long as the process and be the only one for its line. */
typedef struct hostnpuSourceLine hostnpuSourceLine;

/* The functions are called on any thread, and must not throw. A null member keeps what a C program
 * has: no source lines, warnings on stderr, and advice that names aclrt functions. */
typedef struct hostnpuClient {
  const hostnpuSourceLine* (*sourceLine)(void);             /* Of the call in progress, or null. */
  const char* (*describe)(const hostnpuSourceLine* source); /* "train.py:12", static. */
  void (*warn)(const char* text, const hostnpuSourceLine* source); /* `source` may be null. */
  const char* orderStreams; /* The calls that make one stream wait for another. Static. */
  const char* awaitStream;  /* The calls that make the host wait for a stream. Static. */
} hostnpuClient;

aclError hostnpuSetClient(const hostnpuClient* client);

/* For an allocator that rounds sizes up: says that only the first `bytes` of an allocation of
 * aclrtMallocHost are in use. The race checker can then watch the page that they end in. */
aclError hostnpuSetPinnedExtent(const void* hostPtr, size_t bytes);

/* ---- Traces ---- */

typedef struct hostnpuTrace hostnpuTrace;

typedef enum hostnpuRoute HOSTNPU_ENUM_BASE {
  HOSTNPU_ROUTE_ACLNN = 0,
  HOSTNPU_ROUTE_HOST = 1
} hostnpuRoute;

typedef struct hostnpuLaunch {
  const char* name;
  hostnpuRoute route;
  int32_t device;
  aclrtStream stream;
  uint64_t streamId; /* Counts a device's streams in order of creation; the default one is 0. */
  int64_t startNs;   /* CLOCK_MONOTONIC */
  int64_t durationNs;
  uint64_t correlation;
  size_t operandCount;
  const hostnpuOperand* operands;
  const hostnpuSourceLine* source; /* Null if unknown, and under HOSTNPU_CHECK=0. */
} hostnpuLaunch;

/* The launch is valid during the call only. */
typedef void (*hostnpuLaunchVisitor)(const hostnpuLaunch* launch, void* context);

/* Labels the launches that this thread makes from now on, for a profiler. */
aclError hostnpuSetCorrelation(uint64_t correlation);

/* Starts to collect the launches of every thread. Traces may overlap. Does not initialise. */
aclError hostnpuStartTrace(hostnpuTrace** trace);
aclError hostnpuStopTrace(hostnpuTrace* trace);

/* Visits the launches collected since the last call, oldest first, and forgets them. */
aclError hostnpuDrainTrace(hostnpuTrace* trace, hostnpuLaunchVisitor visitor, void* context);
/* How many launches were left out because a million were waiting to be drained. */
aclError hostnpuGetDroppedLaunches(hostnpuTrace* trace, uint64_t* count);
aclError hostnpuDestroyTrace(hostnpuTrace* trace);

/* ---- Findings ---- */

typedef enum hostnpuFindingKind HOSTNPU_ENUM_BASE {
  HOSTNPU_FINDING_CHIP = 0,
  HOSTNPU_FINDING_RACE = 1,
  HOSTNPU_FINDING_FALLBACK = 2,
  HOSTNPU_FINDING_PRECISION = 3,
  HOSTNPU_FINDING_UNTESTED = 4,
  HOSTNPU_FINDING_SLOW = 5,
  HOSTNPU_FINDING_ASSUMED = 6,
} hostnpuFindingKind;

/* Records a finding at the caller's source line, merging it with an equal one there. `isNew` may
 * be null; it tells whether this was the first, and is false when HOSTNPU_CHECK=0. A first
 * one of kind CHIP, or of kind RACE outside strict mode, is also given as a warning. */
aclError hostnpuReportFinding(hostnpuFindingKind kind, const char* message, bool* isNew);

typedef struct hostnpuFinding {
  hostnpuFindingKind kind;
  const char* message;
  const hostnpuSourceLine* source; /* Null if unknown. */
  uint64_t count;
} hostnpuFinding;

/* The finding is valid during the call only. */
typedef void (*hostnpuFindingVisitor)(const hostnpuFinding* finding, void* context);

/* Oldest first. `dropped` may be null; it counts the reports that came after the limit. */
aclError hostnpuVisitFindings(hostnpuFindingVisitor visitor, void* context, uint64_t* dropped);
aclError hostnpuClearFindings(void);

/* The ledger is what a gate goes by. It has every finding that was not expected, and is never
 * cleared. Past the limit, the reports of each kind count towards one last finding. */
aclError hostnpuVisitLedger(hostnpuFindingVisitor visitor, void* context, uint64_t* dropped);

/* From now on, appends each new finding of the ledger to this file at once: the number of its kind,
 * its place and its message, each with a null byte after it. */
aclError hostnpuStartJournal(const char* path);

/* Between these calls, findings of this kind stay out of the ledger, on every thread. They nest. */
aclError hostnpuBeginExpecting(hostnpuFindingKind kind);
aclError hostnpuEndExpecting(hostnpuFindingKind kind);

/* Visits each source line at which the host has waited for a stream, an event or a device, with the
 * number of those waits. `source` may be null. Nothing is counted under HOSTNPU_CHECK=0. */
typedef void (*hostnpuWaitVisitor)(const hostnpuSourceLine* source, uint64_t count, void* context);
aclError hostnpuVisitWaits(hostnpuWaitVisitor visitor, void* context);

/* aclrtSynchronizeStream, for a wait that a card's client would not make. It is not counted. */
aclError hostnpuSynchronizeUncounted(aclrtStream stream);

/* For the end of a test. Neither waits. The first returns a race of strict mode, or a fault of any
 * stream, that no call has returned yet. The second acts as a query of every stream, so that the
 * next test cannot race with this one. */
aclError hostnpuTakeUnraisedError(void);
aclError hostnpuOrderFinishedWork(void);

/* Looks for the last races. In strict mode it prints an error that no call has returned, and gives
 * false. exit() does this by itself, and then turns a status of 0 into 1. Call it before _exit().
 */
bool hostnpuEndsCleanly(void);

/* For a client with a lock of its own, as Python has. `before` is called when a thread is about to
 * block, and `after` with its result, unless null, once the wait is over. Both run with no lock of
 * the runtime's held. Call this before any other thread uses the runtime. */
aclError hostnpuSetWaitHooks(void* (*before)(void), void (*after)(void*));

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_H_ */
