/* The operators' rows: what each takes, on which chips, and a launch by name. Library: libopapi.so.
 */
#ifndef HOSTNPU_HOSTNPU_OPERATORS_H_
#define HOSTNPU_HOSTNPU_OPERATORS_H_

#include "aclnn/aclnn_base.h"
#include "hostnpu/hostnpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the message of a first phase that returns HOSTNPU_ERROR_NOT_IMPLEMENTED. */
#define HOSTNPU_KERNEL_LIMIT "This is a limit of hostnpu's kernel, not of the chip."

typedef struct hostnpuParameter {
  const char* name;
  const char* type; /* As the C header spells it. */
  bool reads;
  bool writes;
  bool optional;
  uint64_t dtypes;     /* Bit n is set if it accepts, and we have, the aclDataType numbered n. */
  uint64_t contiguous; /* The accepted dtypes in which it must be contiguous. */
  int32_t minRank;
  int32_t maxRank;
} hostnpuParameter;

typedef enum hostnpuParameterKind HOSTNPU_ENUM_BASE {
  HOSTNPU_PARAMETER_TENSOR = 0,
  HOSTNPU_PARAMETER_TENSOR_LIST = 1,
  HOSTNPU_PARAMETER_SCALAR = 2,
  HOSTNPU_PARAMETER_SCALAR_LIST = 3,
  HOSTNPU_PARAMETER_INT_ARRAY = 4,
  HOSTNPU_PARAMETER_FLOAT_ARRAY = 5,
  HOSTNPU_PARAMETER_BOOL_ARRAY = 6,
  HOSTNPU_PARAMETER_STRING = 7,
  HOSTNPU_PARAMETER_DTYPE = 8,
  HOSTNPU_PARAMETER_INTEGER = 9, /* Of any width, or bool. */
  HOSTNPU_PARAMETER_REAL = 10,
} hostnpuParameterKind;

/* Dtypes that a card refuses. The first phase refuses them too. PyTorch does so in strict mode, and
 * otherwise reports a finding. */
typedef struct hostnpuRefusal {
  size_t parameter;
  uint64_t dtypes;
  const char* source;
} hostnpuRefusal;

/* Later releases may add fields at the end. */
typedef struct hostnpuOperator {
  const char* name;
  const char* family; /* Its topic, such as "arithmetic". */
  const char* header;
  const char* summary;
  const char* assumed; /* What no source confirms, or "". */
  const char* formats;
  const char* chips; /* The family of chips that the rest is about. */
  bool exists;
  /* The dtypes are the vendor's. Otherwise they are our kernel's, and PyTorch serves the others on
   * the host route. */
  bool documented;
  size_t parameterCount;
  const hostnpuParameter* parameters;
  const hostnpuParameterKind* kinds; /* One for each parameter. */
  bool implemented;                  /* By a kernel of hostnpu's own. */
  const char* aten;    /* PyTorch's operators that a card runs on it, with spaces between. */
  const char* sources; /* Of what the row says about these chips, or "". */
  size_t refusalCount;
  const hostnpuRefusal* refusals;
  const char* host; /* What the host route runs where no kernel serves a call, or "". */
  bool exported;    /* False if the vendor's adapter must not find it, as it does not work. */
} hostnpuOperator;

/* The row is valid during the call only; its strings are static. */
typedef void (*hostnpuOperatorVisitor)(const hostnpuOperator* row, void* context);

/* Visits one row for each operator and family of chips. Needs no device. */
aclnnStatus hostnpuVisitOperators(hostnpuOperatorVisitor visitor, void* context);

/* `integer` is for the kinds INTEGER and DTYPE, `real` for REAL, and `pointer` for the others. */
typedef union hostnpuArgument {
  const void* pointer;
  int64_t integer;
  double real;
} hostnpuArgument;

/* The first phase of the operator with this name, such as "aclnnMul". */
aclnnStatus hostnpuGetWorkspaceSizeByName(const char* name, const hostnpuArgument* arguments,
                                          size_t count, uint64_t* workspaceSize,
                                          aclOpExecutor** executor);

/* Some limits of a fused operator hold only for some toolkits. A first phase refuses such a call.
 * While this is on for the thread, and outside strict mode, it gives a finding instead. */
void hostnpuTolerateLimits(bool tolerates);

/* The second phase of whichever operator made the executor. */
aclnnStatus hostnpuLaunchExecutor(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream stream);

/* Launches an executor on other memory, and keeps it. `tensorData` has an address for each of its
 * tensors, in the order of the parameters. No other thread may be using the executor.
 * It keeps the addresses, launched or not.
 * `*launched` is false, and nothing runs, if the call needs a first phase of its own: its
 * tensors overlap or are not aligned, a setting has changed, or that phase has a finding to give.
 */
aclnnStatus hostnpuRelaunchExecutor(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, const void* const* tensorData,
                                    size_t count, aclrtStream stream, bool* launched);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_OPERATORS_H_ */
