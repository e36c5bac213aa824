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

inline constexpr Sample kSamples[] = {
    {"acldvppToDtype", "*=3x5x38 normalize=1 dtype=4"},
    {"aclnnAddmm", "mat1=3x5 mat2=5x38"},
    {"aclnnAmpUpdateScale", "*=1"},
    {"aclnnApplyAdamW", "step=1"},
    {"aclnnArange", "end=115"},
    {"aclnnBatchMatMul", "self=2x3x5 mat2=2x5x38"},
    {"aclnnBatchNorm", "input=3x5x38 training=1"},
    {"aclnnBatchNormBackward", "gradOutput=3x5x38 gradInput=3x5x38"},
    {"aclnnCast", "dtype=0"},
    {"aclnnConstantPadNd", "pad=2,-1,1,1"},
    {"aclnnConvolution", "input=3x4x7x38 weight=6x2x3x2 groups=2 outputPadding=0"},
    {"aclnnDropoutDoMask", "mask=16"},
    {"aclnnDropoutGenMaskV2", "shape=3,38 mask=16"},
    {"aclnnEmbeddingDenseBackward", "indices=3 numWeights=5"},
    {"aclnnFlashAttentionScore",
     "*=2x4x5x38 key=2x2x7x38 value=2x2x7x38 pse=5x7 attenMask=5x7 dropMask=256 paddingMask=null "
     "headNum=4 inputLayout=BNSD softmaxOut=null"},
    {"aclnnFlashAttentionScoreGrad", "gradKey=2x2x7x38 gradValue=2x2x7x38"},
    {"aclnnForeachNonFiniteCheckAndUnscale", "foundInf=1 invScale=1"},
    {"aclnnGeluBackwardV2", "approximate=none"},
    {"aclnnIndex", "self=3x5x7 indices=38+38"},
    {"aclnnInplaceUniform", "to=2"},
    {"aclnnLayerNorm", "normalizedShape=38"},
    {"aclnnMatmul", "self=2x3x5 mat2=5x38"},
    {"aclnnMaxPool2d", "self=3x7x38 kernelSize=3,2 stride=2"},
    {"aclnnMm", "self=3x5 mat2=5x38"},
    {"aclnnNLLLoss", "totalWeight=1"},
    {"aclnnRmsNorm", "gamma=38"},
    {"aclnnSignBits", "size=1"},
    {"aclnnSwiGlu", "dim=1"},
};

}  // namespace hostnpu::test
