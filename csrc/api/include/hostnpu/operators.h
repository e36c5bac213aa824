/* The support table: what each operator takes, on which chips. Library: libopapi.so. */
#ifndef HOSTNPU_HOSTNPU_OPERATORS_H_
#define HOSTNPU_HOSTNPU_OPERATORS_H_

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the message of a first phase that refuses what a card may well accept. */
#define HOSTNPU_KERNEL_LIMIT "This is a limit of hostnpu's kernel, not of the chip."

typedef struct hostnpuParameter {
  const char* name;
  const char* type; /* As the C header spells it. */
  bool reads;
  bool writes;
  bool optional;
  uint64_t dtypes;     /* Bit n is set if it accepts the aclDataType numbered n. */
  uint64_t contiguous; /* The accepted dtypes in which it must be contiguous. */
  int32_t minRank;
  int32_t maxRank;
} hostnpuParameter;

typedef struct hostnpuOperator {
  const char* name;
  const char* family;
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
} hostnpuOperator;

/* The row is valid during the call only; its strings are static. */
typedef void (*hostnpuOperatorVisitor)(const hostnpuOperator* row, void* context);

/* Visits one row for each operator and family of chips. Needs no device. */
aclnnStatus hostnpuVisitOperators(hostnpuOperatorVisitor visitor, void* context);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_OPERATORS_H_ */
