// How a valid call of an operator differs from the default one, in the words of OperatorCall::set.
//
// By default tensors are 3x38, integers 0, reals 0.5, scalars 1 and arrays [1]. Any shape or dtype
// that a refusal spells out is corrected, so most operators need no row, and outputs no mention.
// A colon after a shape gives the number of a dtype.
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

inline constexpr std::string_view kInferAttention =
    "*=null query=2x5x4x38 key=2x7x2x38 value=2x7x2x38 pseShift=1x4x5x7 attenMask=5x7 "
    "attentionOut=2x5x4x38 softmaxLse=2x4x5x1 softmaxLseFlag=1 numHeads=4 numKeyValueHeads=2 "
    "inputLayout=BSND sparseMode=1 actualSeqLengths=5,3 actualSeqLengthsKv=4,7 "
    "actualSharedPrefixLen=null qStartIdx=null kvStartIdx=null";
inline constexpr std::string_view kPagedAttention =
    "*=2x4x38 keyCache=3x4x2x38 valueCache=3x4x2x38 blockTable=2x2 contextLens=3,7 numHeads=4 "
    "numKeyValueHeads=2";
inline constexpr std::string_view kCaches =
    "key=3x2x38 value=3x2x38 keyCache=3x4x2x38 valueCache=3x4x2x38 cacheMode=Norm scatterMode=None";
inline constexpr std::string_view kRotaryCache =
    "*=3x64 positions=3 cosSinCache=4x16 headSize=32 mropeSection=null";

inline constexpr std::string_view kSeedInTensors = "seed=1 offset=1";
inline constexpr std::string_view kPlainAttentionV4 =
    "queryRope=null keyRope=null dScaleQ=null dScaleK=null dScaleV=null dScaleGrad=null "
    "dScaleOut=null sink=null gradQueryRope=null gradKeyRope=null gradSink=null pseType=1";

inline constexpr Sample kSamples[] = {
    {"acldvppToDtype", "*=3x5x38 normalize=1 dtype=4"},
    {"aclnnAddRmsNorm", "gamma=38"},
    {"aclnnAddRmsNormDynamicQuant", "outputMask=null y1=3x38:2 y2=3x38:2"},
    {"aclnnAddRmsNormQuant", "scales1=38 scales2=38 zeroPoints1=38:3 zeroPoints2=38:3"},
    {"aclnnAddbmm", "batch1=2x3x5 batch2=2x5x38"},
    {"aclnnAddmm", "mat1=3x5 mat2=5x38"},
    {"aclnnAddmv", "self=3 vec=38 out=3"},
    {"aclnnAmpUpdateScale", "*=1"},
    {"aclnnApplyAdam", "beta1Power=1 beta2Power=1 lr=1 beta1=1 beta2=1 epsilon=1"},
    {"aclnnApplyAdamW", "step=1"},
    {"aclnnApplyRotaryPosEmb", "*=3x1x64 query=3x2x64 layout=4 rotaryMode=half"},
    {"aclnnApplyTopKTopP", "p=1 k=1 logits=1x38"},
    {"aclnnArange", "end=115"},
    {"aclnnAscendAntiQuant", "scale=38 offset=38 yDtype=1 out=3x38:1"},
    {"aclnnAscendQuant", "scales=38 zeroPoints=38 roundMode=round yDtype=2 y=3x38:2"},
    {"aclnnAttentionUpdate", "lse=3+3 localOut=3x40+3x40"},
    {"aclnnAvgPool2d", "self=3x7x38 kernel=3,2 stride=2"},
    {"aclnnBaddbmm", "batch1=2x3x5 batch2=2x5x38 out=2x3x38"},
    {"aclnnBatchMatMul", "self=2x3x5 mat2=2x5x38"},
    {"aclnnBatchNorm", "input=3x5x38 training=1"},
    {"aclnnBatchNormBackward", "gradOutput=3x5x38 gradInput=3x5x38"},
    {"aclnnCast", "dtype=0"},
    {"aclnnClippedSwiglu", "dim=1"},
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
    {"aclnnDynamicBlockQuant", "x=3x140 roundMode=rint yDtype=2 rowBlockSize=1 colBlockSize=128"},
    {"aclnnDynamicMxQuant", "roundMode=rint yDtype=36 y=3x38:36 axis=-1 blockSize=32 dstTypeMax=0"},
    {"aclnnDynamicQuant", "smoothScales=38 groupIndex=null dstType=2 y=3x38:2"},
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
    {"aclnnFusedInferAttention", kInferAttention},
    {"aclnnGatherPaKvCache", kCaches},
    {"aclnnGatherPaKvCache", "blockTables=3x2 key=5x2x38 value=5x2x38"},
    {"aclnnGatherV2", "index=2x2"},
    {"aclnnGeGlu", "dim=1"},
    {"aclnnGemmaRmsNorm", "gamma=38"},
    {"aclnnGeluBackwardV2", "approximate=none"},
    {"aclnnGroupNorm", "input=3x4x38 N=3 C=4 HxW=38 group=2"},
    {"aclnnGroupedMatmul",
     "*=null x=3x5+4x5 weight=5x38+5x38 bias=38+38 out=3x38+4x38 groupType=-1"},
    {"aclnnGroupedMatmulSwigluQuant",
     "x=3x5 weight=1x5x38 weightScale=1x38 xScale=3 groupList=1 output=3x19 outputScale=3"},
    {"aclnnIm2col", "self=3x7x38 kernelSize=3,2"},
    {"aclnnIndex", "self=3x5x7 indices=38+38"},
    {"aclnnInplaceAddmm", "mat1=3x5 mat2=5x38"},
    {"aclnnInplaceIndexCopy", "index=3"},
    {"aclnnInplaceNormalTensor", kSeedInTensors},
    {"aclnnInplaceUniform", "to=2"},
    {"aclnnInplaceUniformTensor", kSeedInTensors},
    {"aclnnInterleaveRope", "*=2x2x3x64"},
    {"aclnnKvRmsNormRopeCache",
     "kv=3x1x1x576 gamma=512 cos=3x1x1x64 sin=3x1x1x64 kCache=2x4x1x64 ckvCache=2x4x1x512 "
     "cacheMode=PA"},
    {"aclnnLayerNorm", "normalizedShape=38"},
    {"aclnnMatmul", "self=2x3x5 mat2=5x38"},
    {"aclnnMaxPool", "self=3x7x38 kernelShape=3,2"},
    {"aclnnMaxPool2d", "self=3x7x38 kernelSize=3,2 stride=2"},
    {"aclnnMm", "self=3x5 mat2=5x38"},
    {"aclnnMoeComputeExpertTokens", "numExperts=4"},
    {"aclnnMoeFinalizeRouting", "scales=3x2 expandedRowIdx=6"},
    {"aclnnMoeGatingTopK", "k=3 kGroup=1 groupCount=2"},
    {"aclnnMoeInitRouting", "expertIdx=3x2 activeNum=3"},
    {"aclnnMoeInitRoutingV3",
     "scale=3 expertNum=4 expertTokensNumFlag=1 quantMode=-1 activeExpertRange=1,4"},
    {"aclnnMoeToken", "restoreShape=null numTopk=2"},
    {"aclnnMoeTokenPermute", "indices=3x2 sortedIndices=6"},
    {"aclnnMoeTokenUnpermute", "sortedIndices=6 probs=3x2"},
    {"aclnnMv", "vec=38 out=3"},
    {"aclnnNLLLoss", "totalWeight=1"},
    {"aclnnPermute", "dims=1,0"},
    {"aclnnPromptFlashAttention", kInferAttention},
    {"aclnnQuantLightningIndexer",
     "query=2x3x4x38 key=2x7x1x38 blockTable=null queryLayout=BSND keyLayout=BSND sparseCount=4 "
     "actualSeqLengthsQuery=null actualSeqLengthsKey=null"},
    {"aclnnQuantMatmul",
     "x1=3x5:2 x2=5x38:2 x1Scale=3 x2Scale=38 x2Offset=null bias=38 out=3x38:27"},
    {"aclnnQuantize", "scales=38 zeroPoints=38 yDtype=2 axis=1 y=3x38:2"},
    {"aclnnReflectionPad1d", "padding=2,3"},
    {"aclnnRepeat", "repeats=2,3"},
    {"aclnnRmsNorm", "gamma=38"},
    {"aclnnRopeWithSinCosCache", kRotaryCache},
    {"aclnnScaledMaskedSoftmax", "*=1x2x32x32"},
    {"aclnnScatterNdUpdate", "indices=2x1"},
    {"aclnnScatterPaKvCache", kCaches},
    {"aclnnSignBits", "size=1"},
    {"aclnnSlice", "dim=1 start=3 end=-1 step=2"},
    {"aclnnSwiGlu", "dim=1"},
    {"aclnnTransQuantParam", "*=38"},
    {"aclnnTransposeBatchMatMul",
     "x1=2x3x16 x2=2x16x32 bias=null permX1=null permX2=null permY=1,0,2 batchSplitFactor=1"},
    {"aclnnTriangularSolve", "A=3x3 unitriangular=1"},
    {"aclnnUpsampleNearest2d", "outputSize=5,40"},
    {"aclnnWeightQuantBatchMatmul",
     "x=3x64 weight=64x38:2 antiquantScale=2x38 antiquantOffset=2x38 bias=null "
     "antiquantGroupSize=32"},
    {"hostnpuApplyAdamW",
     "beta1Power=1 beta2Power=1 lr=1 weightDecay=1 beta1=1 beta2=1 epsilon=1 amsgrad=1"},
    {"hostnpuLatentAttention", kPagedAttention},
    {"hostnpuLatentAttention",
     "query=2x4x512 queryRope=2x4x64 cache=3x4x1x512 ropeCache=3x4x1x64 out=2x4x512 lse=2x4x1 "
     "numKeyValueHeads=1"},
    {"hostnpuPagedAttention", kPagedAttention},
    {"hostnpuReshapeAndCache", kCaches},
    {"hostnpuRotaryEmbedding", kRotaryCache},
    {"hostnpuUnpaddedAttention", "*=7x2x38 mask=4x4 seqLen=4,2 numHeads=2 numKeyValueHeads=2"},
};

}  // namespace hostnpu::test
