// How a valid call of an operator differs from the default one, in the words of OperatorCall::set.
//
// By default tensors are 3x38, integers 0, reals 0.5, scalars 1 and arrays [1]. Any shape or dtype
// that a refusal spells out is corrected, so most operators need no row, and outputs no mention.
#pragma once

#include <string_view>

namespace hostnpu::test {

struct Sample {
  std::string_view start;  // Of the names that it is for. Later rows add to earlier ones.
  std::string_view words;
};

inline constexpr std::string_view kPackedAttention =
    "*=5x4x38 key=7x2x38 value=7x2x38 pse=null attenMask=3x4 dropMask=256 paddingMask=null "
    "softmaxOut=null inputLayout=TND queryEnds=2,5 keyEnds=4,7";

inline constexpr std::string_view kSeedInTensors = "seed=1 offset=1";
inline constexpr std::string_view kPlainAttentionV4 =
    "queryRope=null keyRope=null dScaleQ=null dScaleK=null dScaleV=null dScaleGrad=null "
    "dScaleOut=null sink=null gradQueryRope=null gradKeyRope=null gradSink=null pseType=1";

inline constexpr Sample kSamples[] = {
    {"acldvppToDtype", "*=3x5x38 normalize=1 dtype=4"},
    {"aclnnAddRmsNorm", "gamma=38"},
    {"aclnnAddbmm", "batch1=2x3x5 batch2=2x5x38"},
    {"aclnnAddmm", "mat1=3x5 mat2=5x38"},
    {"aclnnAddmv", "self=3 vec=38 out=3"},
    {"aclnnAmpUpdateScale", "*=1"},
    {"aclnnApplyAdamW", "step=1"},
    {"aclnnArange", "end=115"},
    {"aclnnBaddbmm", "batch1=2x3x5 batch2=2x5x38 out=2x3x38"},
    {"aclnnBatchMatMul", "self=2x3x5 mat2=2x5x38"},
    {"aclnnBatchNorm", "input=3x5x38 training=1"},
    {"aclnnBatchNormBackward", "gradOutput=3x5x38 gradInput=3x5x38"},
    {"aclnnCast", "dtype=0"},
    {"aclnnConstantPadNd", "pad=2,-1,1,1"},
    {"aclnnConvolution", "input=3x4x7x38 weight=6x2x3x2 groups=2 outputPadding=0"},
    {"aclnnCrossEntropyLoss",
     "reduction=mean ignoreIndex=1 lseSquareScaleForZloss=0 zloss=null lseForZloss=null "
     "gradZloss=null"},
    {"aclnnDropoutDoMask", "mask=16"},
    {"aclnnDropoutGenMask", "shape=3,38 mask=16"},
    {"aclnnDropoutGenMaskV2Tensor", kSeedInTensors},
    {"aclnnDropoutV3", "noiseShape=null mask=16"},
    {"aclnnDropoutV3Tensor", kSeedInTensors},
    {"aclnnEmbeddingDenseBackward", "indices=3 numWeights=5"},
    {"aclnnDynamicQuant", "smoothScales=38"},
    {"aclnnFlashAttention", "headNum=4 sparseMode=1"},
    {"aclnnFlashAttentionScore",
     "*=2x4x5x38 key=2x2x7x38 value=2x2x7x38 pse=5x7 attenMask=5x7 dropMask=256 paddingMask=null "
     "inputLayout=BNSD softmaxOut=null"},
    {"aclnnFlashAttentionScoreGrad", "gradKey=2x2x7x38 gradValue=2x2x7x38"},
    {"aclnnFlashAttentionScoreGradV4", kPlainAttentionV4},
    {"aclnnFlashAttentionScoreV4", kPlainAttentionV4},
    {"aclnnFlashAttentionUnpadding", kPackedAttention},
    {"aclnnFlashAttentionUnpadding", "gradKey=7x2x38 gradValue=7x2x38 gradPse=null"},
    {"aclnnFlashAttentionVarLen", kPackedAttention},
    {"aclnnForeachNonFiniteCheckAndUnscale", "foundInf=1 invScale=1"},
    {"aclnnGeGlu", "dim=1"},
    {"aclnnGeluBackwardV2", "approximate=none"},
    {"aclnnGroupedMatmul",
     "*=null x=3x5+4x5 weight=5x38+5x38 bias=38+38 out=3x38+4x38 groupType=-1"},
    {"aclnnIndex", "self=3x5x7 indices=38+38"},
    {"aclnnInplaceAddmm", "mat1=3x5 mat2=5x38"},
    {"aclnnInplaceNormalTensor", kSeedInTensors},
    {"aclnnInplaceUniform", "to=2"},
    {"aclnnInplaceUniformTensor", kSeedInTensors},
    {"aclnnLayerNorm", "normalizedShape=38"},
    {"aclnnMatmul", "self=2x3x5 mat2=5x38"},
    {"aclnnMaxPool2d", "self=3x7x38 kernelSize=3,2 stride=2"},
    {"aclnnMm", "self=3x5 mat2=5x38"},
    {"aclnnMoeToken", "restoreShape=null numTopk=2"},
    {"aclnnMoeTokenPermute", "indices=3x2 sortedIndices=6"},
    {"aclnnMoeTokenUnpermute", "sortedIndices=6 probs=3x2"},
    {"aclnnMv", "vec=38 out=3"},
    {"aclnnNLLLoss", "totalWeight=1"},
    {"aclnnRmsNorm", "gamma=38"},
    {"aclnnSignBits", "size=1"},
    {"aclnnSwiGlu", "dim=1"},
    {"hostnpuApplyAdamW",
     "beta1Power=1 beta2Power=1 lr=1 weightDecay=1 beta1=1 beta2=1 epsilon=1 amsgrad=1"},
};

}  // namespace hostnpu::test
