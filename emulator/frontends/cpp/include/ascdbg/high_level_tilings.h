// The tiling structs of the high-level library, whose fields lie as the vendor's do. A kernel gets
// plain structs; the host's classes in tiling/high_level.h are made from the same lists.
#pragma once
#include <stdint.h>

#define ASCDBG_RESCAN(...) ASCDBG_RESCAN4(ASCDBG_RESCAN4(ASCDBG_RESCAN4(__VA_ARGS__)))
#define ASCDBG_RESCAN4(...) ASCDBG_RESCAN1(ASCDBG_RESCAN1(ASCDBG_RESCAN1(ASCDBG_RESCAN1(__VA_ARGS__))))
#define ASCDBG_RESCAN1(...) ASCDBG_SAME(ASCDBG_SAME(__VA_ARGS__))
#define ASCDBG_SAME(...) __VA_ARGS__
#define ASCDBG_LATER ()
#define ASCDBG_NEXT() ASCDBG_FIRST
#define ASCDBG_FIRST(macro, Type, name, ...) macro(Type, name) __VA_OPT__(ASCDBG_NEXT ASCDBG_LATER(macro, Type, __VA_ARGS__))
// `macro(Type, name)` for each of the names.
#define ASCDBG_EACH(macro, Type, ...) ASCDBG_RESCAN(ASCDBG_FIRST(macro, Type, __VA_ARGS__))

#define ASCDBG_SOFTMAX_FIELDS(F)                                                                           \
    F(uint32_t, srcM, srcK, srcSize, outMaxM, outMaxK, outMaxSize, splitM, splitK, splitSize, reduceM,     \
      reduceK, reduceSize, rangeM, tailM, tailSplitSize, tailReduceSize)
#define ASCDBG_NORM_ROUNDS                                                                                 \
    tmpBufSize, oneTmpSize, firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound, inputRoundSize, \
        inputTailSize, inputTailPos, meanVarRoundSize, meanVarTailSize, meanVarTailPos
#define ASCDBG_NORM_PLAN                                                                                   \
    inputXSize, meanVarSize, numberOfTmpBuf, meanTmpTensorPos, meanTmpTensorSize, varianceTmpTensorPos,    \
        varianceTmpTensorSize, ASCDBG_NORM_ROUNDS, bshCurLength, bsCurLength
#define ASCDBG_BSH bLength, sLength, hLength, originalHLength
#define ASCDBG_LAYER_NORM_FIELDS(F) F(uint32_t, ASCDBG_BSH, ASCDBG_NORM_PLAN) F(float, lastDimValueBack)
#define ASCDBG_PAD_ROUNDS tmpBuffer1BlockNum, tmpBuffer1RowNum, tmpBuffer2Offset, widthTiling, widthFractal, widthFractalTail

// `S(Name, fields)` for each struct, where `F(Type, names...)` declares fields.
#define ASCDBG_TILINGS(S, F)                                                                               \
    S(SoftMaxTiling, ASCDBG_SOFTMAX_FIELDS(F))                                                             \
    S(LogSoftMaxTiling, ASCDBG_SOFTMAX_FIELDS(F))                                                          \
    S(LayerNormTiling, ASCDBG_LAYER_NORM_FIELDS(F))                                                        \
    S(DeepNormTiling, ASCDBG_LAYER_NORM_FIELDS(F))                                                         \
    S(LayerNormSeparateTiling,                                                                             \
      F(uint32_t, aLength, rLength, halfAddRepeatTimes, rHeadLength) F(float, k2Rec, k2RRec)               \
      F(uint32_t, inputXSize, meanVarSize, numberOfTmpBuf, varianceTmpTensorPos, varianceTmpTensorSize,    \
        ASCDBG_NORM_ROUNDS, arCurLength, aCurLength) F(float, rValueBack))                                 \
    S(GroupNormTiling,                                                                                     \
      F(uint32_t, n, c, hw, g, d, hwAlignSize, dhwAlignSize, ASCDBG_NORM_PLAN) F(float, factor) F(bool, smallShape)) \
    S(BatchNormTiling,                                                                                     \
      F(uint32_t, originalBLength, meanVarSize, meanTmpTensorPos, varianceTmpTensorPos, tmpBufSize, oneTmpSize, \
        firstTmpStartPos, secondTmpStartPos, thirdTmpStartPos, loopRound, inputTailSize, inputTailPos,     \
        meanVarTailSize, meanVarTailPos, bshCurLength, shCurLength) F(float, firstDimValueBack)            \
      F(uint32_t, castHalfRepStride, shCurLengthBlockNum, castHalfOutRepStride))                           \
    S(RmsNormTiling,                                                                                       \
      F(uint32_t, ASCDBG_BSH) F(float, reciprocalOfHLength)                                                \
      F(uint32_t, mainBshLength, mainBsLength, mainBsLengthAlign, loopRound, inputTailPos, tailBshLength, tailBsLength)) \
    S(LayerNormGradTiling,                                                                                 \
      F(uint32_t, stackBufferSize, ASCDBG_BSH, oneCalSize, nohCalSize, loopNum, tailSize, nohTailSize,     \
        tmpTensorBSHPos, tmpTensorBSHSize, pdVarTensorPos, pdVarTensorSize, pdMeanTensorPos, pdMeanTensorSize, \
        x1TensorPos, x1TensorSize, x2TensorPos, x2TensorSize, x3TensorPos, x3TensorSize, tmpTensorPos,     \
        tmpTensorSize, tmpTensor1Pos, tmpTensor1Size, tmpTensor2Pos, tmpTensor2Size, lastDimValueBack,     \
        lastDimValueBackMulTwo))                                                                           \
    S(LayerNormGradBetaTiling,                                                                             \
      F(uint32_t, stackBufferSize, ASCDBG_BSH, bshLength, bsLength, oneCalSize, numberOfTmpBuf, loopRound, \
        inputTailSize, inputTailPos, bsTailSize, bshCurLength, bsCurLength, gammaTempTensorPos,            \
        betaTempTensorPos, inputDyTmpTensorPos, resForGammaTmpTensorPos, reserved))                        \
    S(UnPadTiling, F(uint32_t, srcHeight, srcWidth, ASCDBG_PAD_ROUNDS))                                    \
    S(PadTiling,                                                                                           \
      F(uint32_t, srcHeight, srcWidth, srcOriWidth, widthWithoutLastBlock, blocksPerRow, heightTiling,     \
        heightFractal, heightFractalTail, mainLoopOffset, tailBlockOffset, ASCDBG_PAD_ROUNDS,              \
        widthFractalTailAlingned, brcbTiling, brcbFractal, brcbFractalTail, maxRepeatTimes,                \
        brcbTilingRepeatTimes, brcbTilingRepeatTimesTail, brcbFractalTailRepeatTimes,                      \
        brcbFractalTailRepeatTimesTail, reserved))                                                         \
    S(TopkTiling,                                                                                          \
      F(int32_t, tmpLocalSize, allDataSize, innerDataSize) F(uint32_t, sortRepeat)                         \
      F(int32_t, mrgSortRepeat, kAlignFourBytes, kAlignTwoBytes, maskOffset, maskVreducev2FourBytes,       \
        maskVreducev2TwoBytes, mrgSortSrc1offset, mrgSortSrc2offset, mrgSortSrc3offset,                    \
        mrgSortTwoQueueSrc1Offset, mrgFourQueueTailPara1, mrgFourQueueTailPara2, srcIndexOffset)           \
      F(uint32_t, copyUbToUbBlockCount) F(int32_t, topkMrgSrc1MaskSizeOffset, topkNSmallSrcIndexOffset)    \
      F(uint32_t, vreduceValMask0, vreduceValMask1, vreduceIdxMask0, vreduceIdxMask1)                      \
      F(uint16_t, vreducehalfValMask0, vreducehalfValMask1, vreducehalfValMask2, vreducehalfValMask3,      \
        vreducehalfValMask4, vreducehalfValMask5, vreducehalfValMask6, vreducehalfValMask7))               \
    S(ConfusionTransposeTiling,                                                                            \
      F(uint32_t, param0, param1, param2, param3, param4, param5, param6, param7, param8, param9, param10, \
        param11, param12, param13, param14, param15, param16, param17))

#define ASCDBG_ZEROED(Type, name) Type name = 0;
#define ASCDBG_PLAIN_FIELDS(Type, ...) ASCDBG_EACH(ASCDBG_ZEROED, Type, __VA_ARGS__)
#define ASCDBG_PLAIN_TILING(Name, ...) namespace AscendC::tiling { struct Name { __VA_ARGS__ }; } using AscendC::tiling::Name;
ASCDBG_TILINGS(ASCDBG_PLAIN_TILING, ASCDBG_PLAIN_FIELDS)
