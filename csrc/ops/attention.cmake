set(masks "Tensor? pse, Tensor? dropMask: UInt8, Tensor? paddingMask, Tensor? attenMask: Bool|UInt8")
set(options "IntArray? prefix, double scale, double keepProb, int64_t preTokens, int64_t nextTokens,
  int64_t headNum, String inputLayout, int64_t innerPrecise, int64_t sparseMode")

operator(aclnnFlashAttentionScore
  "Tensor query, Tensor key, Tensor value, ${masks}, ${options},
   out Tensor softmaxMax: Float, out Tensor softmaxSum: Float, out Tensor? softmaxOut, out Tensor out"
  "out = dropout(softmax(mask(scale * (query @ key^T + pse)))) @ value, in the layouts BNSD, BSND, BSH and SBH. True in attenMask excludes. Sparse modes 5 to 8 and paddingMask are not implemented."
  DTYPES Floats RANKS query=3..4 key=3..4 value=3..4 ASSUMED "the header")

operator(aclnnFlashAttentionScoreGrad
  "Tensor query, Tensor key, Tensor value, Tensor gradOutput, ${masks},
   Tensor? softmaxMax: Float, Tensor? softmaxSum: Float, Tensor? softmaxIn, Tensor? attentionOut,
   ${options}, out Tensor gradQuery, out Tensor gradKey, out Tensor gradValue, out Tensor? gradPse"
  "The gradients of FlashAttentionScore, from its statistics and result. gradPse is empty, or has the shape of all the scores."
  DTYPES Floats RANKS query=3..4 key=3..4 value=3..4
  ASSUMED "the header, and the shape of gradPse")
