/* Collectives. Library: libhccl.so. The data travels over the Gloo of the PyTorch in the process,
 * so making a communicator fails without one.
 *
 * A call returns at once, and blocks its stream until the other ranks have made theirs. If it then
 * fails, the next synchronisation returns the error. Counts and offsets are in elements. */
#ifndef HOSTNPU_HCCL_HCCL_H_
#define HOSTNPU_HCCL_HCCL_H_

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All numbers but 0 are assumed. aclGetRecentErrMsg() has the reason. */
typedef enum HcclResult HOSTNPU_ENUM_BASE {
  HCCL_SUCCESS = 0,
  HCCL_E_PARA = 1,
  HCCL_E_INTERNAL = 4,
  HCCL_E_NOT_SUPPORT = 5,
  HCCL_E_NETWORK = 19,
} HcclResult;

typedef enum HcclDataType HOSTNPU_ENUM_BASE {
  HCCL_DATA_TYPE_INT8 = 0,
  HCCL_DATA_TYPE_INT16 = 1,
  HCCL_DATA_TYPE_INT32 = 2,
  HCCL_DATA_TYPE_FP16 = 3,
  HCCL_DATA_TYPE_FP32 = 4,
  HCCL_DATA_TYPE_INT64 = 5,
  HCCL_DATA_TYPE_UINT64 = 6,
  HCCL_DATA_TYPE_UINT8 = 7,
  HCCL_DATA_TYPE_UINT16 = 8,
  HCCL_DATA_TYPE_UINT32 = 9,
  HCCL_DATA_TYPE_FP64 = 10,
  HCCL_DATA_TYPE_BFP16 = 11,
} HcclDataType;

typedef enum HcclReduceOp HOSTNPU_ENUM_BASE {
  HCCL_REDUCE_SUM = 0,
  HCCL_REDUCE_PROD = 1,
  HCCL_REDUCE_MAX = 2,
  HCCL_REDUCE_MIN = 3,
} HcclReduceOp;

typedef void* HcclComm;

/* ---- Communicators ---- */

#define HCCL_ROOT_INFO_BYTES 4108

typedef struct HcclRootInfo {
  char internal[HCCL_ROOT_INFO_BYTES];
} HcclRootInfo;

/* It tunes a card's buffers and order of sums, and is not read here. */
typedef struct HcclCommConfig {
  size_t size;
  char reserved[2232];
} HcclCommConfig;

/* Sums are always repeatable here, so this changes nothing. */
typedef enum HcclConfig HOSTNPU_ENUM_BASE { HCCL_DETERMINISTIC = 0 } HcclConfig;
typedef union HcclConfigValue {
  int32_t value;
} HcclConfigValue;
HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue);

/* One rank calls this, and passes the result to the others. It serves one communicator. */
HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo);

/* These wait for all ranks. The communicator belongs to the thread's device. */
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm);
HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm);

/* Cancels the calls under way, so wait for their streams first. */
HcclResult HcclCommDestroy(HcclComm comm);

/* `commName` needs 128 bytes. The name is the same on all ranks. */
HcclResult HcclGetCommName(HcclComm comm, char* commName);

/* Gives HCCL_E_NETWORK once a rank has been lost, or has timed out. */
HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult* asyncError);

/* ---- Collectives ---- */

HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream);
HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType,
                       uint32_t root, HcclComm comm, aclrtStream stream);

/* The counts are for each rank. */
HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType,
                        void* recvBuf, uint64_t recvCount, HcclDataType recvType, HcclComm comm,
                        aclrtStream stream);
HcclResult HcclAlltoAllV(const void* sendBuf, const uint64_t* sendCounts,
                         const uint64_t* sendOffsets, HcclDataType sendType, void* recvBuf,
                         const uint64_t* recvCounts, const uint64_t* recvOffsets,
                         HcclDataType recvType, HcclComm comm, aclrtStream stream);

/* ---- Transfers between two ranks ---- */

HcclResult HcclSend(void* sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank,
                    HcclComm comm, aclrtStream stream);
HcclResult HcclRecv(void* recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank,
                    HcclComm comm, aclrtStream stream);

typedef enum HcclSendRecvType HOSTNPU_ENUM_BASE { HCCL_SEND = 0, HCCL_RECV = 1 } HcclSendRecvType;

typedef struct HcclSendRecvItem {
  HcclSendRecvType sendRecvType;
  void* buf;
  uint64_t count;
  HcclDataType dataType;
  uint32_t remoteRank;
} HcclSendRecvItem;

/* The items do not wait for each other. */
HcclResult HcclBatchSendRecv(const HcclSendRecvItem* items, uint32_t itemCount, HcclComm comm,
                             aclrtStream stream);

/* Nor do the calls that a thread makes between these two, which nest. */
HcclResult HcclGroupStart(void);
HcclResult HcclGroupEnd(void);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HCCL_HCCL_H_ */
