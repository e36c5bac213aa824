/* Tiling the weight of a product. Library: libopapi.so. */
#ifndef HOSTNPU_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_
#define HOSTNPU_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_

#include "aclnnop/aclnn_trans_matmul_weight_phases.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The elements that a tiled weight takes: its last two axes are rounded up to 16 (assumed). */
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_ */
