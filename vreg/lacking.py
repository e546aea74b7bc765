"""Names that Ascend C 9.1 has on this chip, and that vreg lacks. They tell a gap in vreg from a misspelling.

It does no harm if vreg has one of them too. The names are those of Huawei's asc-devkit.
"""

import re

# By the innermost namespace, class or enumeration.
_LISTS = {
    "": """
        ASCRT_2_OVER_PI_F ASCRT_3PIO4_F ASCRT_INF_U ASCRT_INT32_INF_S ASCRT_L2T_F ASCRT_LG2_F ASCRT_LGE_F
        ASCRT_LNPI_F ASCRT_LNT_F ASCRT_MAX_VAL_S ASCRT_MIN_DENORM_BF16 ASCRT_MIN_DENORM_F
        ASCRT_MIN_DENORM_FP16 ASCRT_MIN_VAL_S ASCRT_NEG_ZERO_BF16 ASCRT_NEG_ZERO_F ASCRT_NEG_ZERO_FP16
        ASCRT_NORM_HUGE_F ASCRT_ONE_BF16 ASCRT_ONE_FP16 ASCRT_REMQUO_BITS_F ASCRT_REMQUO_MASK_F
        ASCRT_SQRT_2_OVER_PI_F ASCRT_SQRT_HALF_HI_F ASCRT_SQRT_HALF_LO_F ASCRT_THIRD_F ASCRT_TRIG_PLOSS_F
        ASCRT_TWO_TO_126_F ASCRT_TWO_TO_23_F ASCRT_TWO_TO_24_F ASCRT_TWO_TO_31_F ASCRT_TWO_TO_32_F
        ASCRT_TWO_TO_M126_F ASCRT_ZERO_BF16 ASCRT_ZERO_FP16 ASC_C_API_MRGSORT_ELEMENT_LEN
        ASC_DEFAULT_L13D_FMATRIX_CONFIG_VALUE ASC_DEFAULT_LOAD3D_V2_CONFIG_VALUE
        ASC_DEFAULT_NDIM_PAD_COUNT_CONFIG_VALUE ASC_FILL_VALUE_DEFAULT_VALUE ASC_LOCK_BLOCK ASC_LOCK_NON_BLOCK
        ASC_STORE_ATOMIC_DEFAULT_VALUE ASC_VDEQ_SIZE BatchMode BatchOutMode CFG_MDL CFG_NORM Conv3dApi ConvApi
        ConvBackpropApi ConvCommonApi CubeFormat DYNAMIC DecompressionMode GetBasicConfig GetIBShareNormConfig
        GetMDLConfig GetMMConfig GetNormalConfig GetSpecialMDLConfig INF_NAN ITERATE_MODE_ALL
        ITERATE_MODE_BATCH ITERATE_MODE_DEFAULT ITERATE_MODE_NORMAL ITERATE_MODE_N_BATCH IterateMode
        IterateOrder KERNEL_TYPE_AICORE KERNEL_TYPE_AIC_ONLY KERNEL_TYPE_AIV_ONLY KERNEL_TYPE_MAX
        KERNEL_TYPE_MIX_AICORE KERNEL_TYPE_MIX_AIC_1_0 KERNEL_TYPE_MIX_AIC_1_1 KERNEL_TYPE_MIX_AIC_1_2
        KERNEL_TYPE_MIX_AIV_1_0 KERNEL_TYPE_MIX_VECTOR_CORE KERNEL_TYPE_VECTORCORE KernelMetaType LayoutMode
        MULTI_BATCH MatmulApiStaticTiling MatmulBatchParams MatmulConfig MatmulConfigMode MatmulFuncParams
        MatmulQuantParams MatmulShapeParams MatrixOffset REGIST_MATMUL_OBJ SINGLE_BATCH ScheduleType
        TILING_KEY_LIST TRACE_START TRACE_STOP ascMutexExecuteMode asc_abs asc_add asc_add_relu asc_add_scalar
        asc_and asc_axpy asc_bfloat162float asc_bfloat162int32_rd asc_bfloat162int32_rn asc_bfloat162int32_rna
        asc_bfloat162int32_ru asc_bfloat162int32_rz asc_bitsort asc_brcb asc_copy asc_copy_gm2l0a
        asc_copy_gm2l0b asc_copy_gm2l1 asc_copy_gm2l1_align asc_copy_gm2l1_dn2nz asc_copy_gm2l1_nd2nz
        asc_copy_gm2l1_pad1 asc_copy_gm2l1_pad2 asc_copy_gm2l1_pad3 asc_copy_gm2l1_pad4 asc_copy_gm2l1_pad5
        asc_copy_gm2l1_pad6 asc_copy_gm2l1_pad7 asc_copy_gm2l1_pad8 asc_copy_l0c2gm asc_copy_l0c2l1
        asc_copy_l0c2ub asc_copy_l12bt asc_copy_l12fb asc_copy_l12gm asc_copy_l12l0a asc_copy_l12l0a_mx
        asc_copy_l12l0a_trans asc_copy_l12l0a_transpose asc_copy_l12l0b asc_copy_l12l0b_mx
        asc_copy_l12l0b_sparse asc_copy_l12l0b_trans asc_copy_l12l0b_transpose asc_copy_l12l0c asc_copy_l12ub
        asc_copy_ub2l1 asc_create_iter_reg_b16 asc_create_iter_reg_b32 asc_create_iter_reg_b8
        asc_datablock_reduce_max asc_datablock_reduce_min asc_datablock_reduce_sum asc_datacache_preload
        asc_dcci_entire_all asc_dcci_entire_atomic asc_dcci_entire_out asc_dcci_entire_ub asc_dci
        asc_deq_int162b8_h asc_deq_int162b8_l asc_deq_int322half asc_div asc_duplicate asc_enable_fp8
        asc_enable_hf32 asc_enable_hf32_trans asc_enable_hif8 asc_eq asc_eq_scalar asc_exp asc_fill_l0a
        asc_fill_l0b asc_fill_l1 asc_fill_value_config asc_float2bfloat16_rd asc_float2bfloat16_rn
        asc_float2bfloat16_rna asc_float2bfloat16_ru asc_float2bfloat16_rz asc_float2float_rd
        asc_float2float_rn asc_float2float_rna asc_float2float_ru asc_float2float_rz asc_float2half
        asc_float2half_rd asc_float2half_rn asc_float2half_rna asc_float2half_ro asc_float2half_ru
        asc_float2half_rz asc_float2int16_rd asc_float2int16_rn asc_float2int16_rna asc_float2int16_ru
        asc_float2int16_rz asc_float2int32_rd asc_float2int32_rn asc_float2int32_rna asc_float2int32_ru
        asc_float2int32_rz asc_float2int64_rd asc_float2int64_rn asc_float2int64_rna asc_float2int64_ru
        asc_float2int64_rz asc_fma asc_gather asc_gather_datablock asc_ge asc_ge_scalar asc_get_acc_val
        asc_get_ar_spr asc_get_arch_ver asc_get_cmp_mask asc_get_core_id asc_get_ffts_base_addr
        asc_get_icache_preload_status asc_get_l0c2gm_prequant asc_get_l0c2gm_relu asc_get_l0c2gm_unitflag
        asc_get_overflow_status asc_get_phy_buf_addr asc_get_phy_stack_base asc_get_program_counter
        asc_get_reduce_max_cnt asc_get_reduce_min_cnt asc_get_rsvd_count asc_get_smmu_tag_version
        asc_get_status asc_get_store_atomic_config asc_get_sys_virtual_base asc_get_vms4_sr asc_gt
        asc_gt_scalar asc_half2float asc_half2int16_rd asc_half2int16_rn asc_half2int16_rna asc_half2int16_ru
        asc_half2int16_rz asc_half2int32_rd asc_half2int32_rn asc_half2int32_rna asc_half2int32_ru
        asc_half2int32_rz asc_half2int4 asc_half2int4_rd asc_half2int4_rn asc_half2int4_rna asc_half2int4_ru
        asc_half2int4_rz asc_half2int8 asc_half2int8_rd asc_half2int8_rn asc_half2int8_rna asc_half2int8_ru
        asc_half2int8_rz asc_half2uint8 asc_half2uint8_rd asc_half2uint8_rn asc_half2uint8_rna
        asc_half2uint8_ru asc_half2uint8_rz asc_icache_preload asc_int162float asc_int162half
        asc_int162half_rd asc_int162half_rn asc_int162half_rna asc_int162half_ru asc_int162half_rz
        asc_int322float asc_int322float_rd asc_int322float_rn asc_int322float_rna asc_int322float_ru
        asc_int322float_rz asc_int322int16 asc_int322int64 asc_int42half asc_int642float_rd asc_int642float_rn
        asc_int642float_rna asc_int642float_ru asc_int642float_rz asc_int642int32 asc_int82half
        asc_l13d_fmatrix_config asc_le asc_le_scalar asc_leakyrelu asc_load3d_v2_config asc_load_image_to_cbuf
        asc_loadalign_brc asc_loadalign_brc_postupdate asc_loadalign_unpack asc_loadalign_unpack_postupdate
        asc_log asc_lt asc_lt_scalar asc_max asc_max_scalar asc_min asc_min_scalar asc_mmad asc_mmad_mx
        asc_mmad_s4 asc_mmad_sparse asc_mrgsort4 asc_mul asc_mul_add asc_mul_add_relu asc_mul_cast_half2int8
        asc_mul_cast_half2uint8 asc_mul_scalar asc_ndim_copy_dci asc_ndim_copy_gm2ub asc_ndim_pad_count_config
        asc_ne asc_ne_scalar asc_not asc_or asc_pack asc_pair_reduce_sum asc_rcp asc_reduce asc_relu
        asc_repeat_reduce_max_index_value asc_repeat_reduce_max_only_index asc_repeat_reduce_max_only_value
        asc_repeat_reduce_max_value_index asc_repeat_reduce_min_index_value asc_repeat_reduce_min_only_index
        asc_repeat_reduce_min_only_value asc_repeat_reduce_min_value_index asc_repeat_reduce_sum asc_rsqrt
        asc_select asc_set_cmp_mask asc_set_deq_scale asc_set_ffts_base_addr asc_set_fp32_mode
        asc_set_gm2l1_loop1_stride asc_set_gm2l1_loop2_stride asc_set_gm2l1_loop_size asc_set_gm2l1_nz_para
        asc_set_gm2l1_pad asc_set_gm2ub_loop1_stride asc_set_gm2ub_loop2_stride asc_set_gm2ub_loop_size
        asc_set_gm2ub_pad asc_set_l0c2gm_channel_para asc_set_l0c2gm_config asc_set_l0c2gm_lrelu_alpha
        asc_set_l0c2gm_nz2nd asc_set_l0c2gm_quant_post asc_set_l0c2gm_relu_alpha asc_set_l0c_copy_params
        asc_set_l0c_copy_params_config asc_set_l0c_copy_prequant asc_set_l12l0_padding_val
        asc_set_l13d_fmatrix asc_set_l13d_fmatrix_b asc_set_l13d_padding asc_set_l13d_rpt asc_set_l13d_size
        asc_set_l3d_rpt_b asc_set_mask_count asc_set_mask_norm asc_set_mmad_direction_m
        asc_set_mmad_direction_n asc_set_ndim_loop0_stride asc_set_ndim_loop1_stride asc_set_ndim_loop2_stride
        asc_set_ndim_loop3_stride asc_set_ndim_loop4_stride asc_set_ndim_pad_count asc_set_ndim_pad_value
        asc_set_store_atomic_config asc_set_ub2gm_loop1_stride asc_set_ub2gm_loop2_stride
        asc_set_ub2gm_loop_size asc_set_va_reg asc_set_vector_mask asc_sflbits asc_shiftleft asc_shiftright
        asc_shiftright_round asc_sqrt asc_squeeze asc_store_atomic_config asc_store_dev asc_storealign_pack
        asc_storealign_pack_postupdate asc_sub asc_sub_relu asc_sub_scalar asc_transpose asc_ub_dcci_single
        asc_uint82half asc_vdeq_int162b8_h asc_vdeq_int162b8_l cooperative_groups copy_ubuf_to_ubuf
        cyl_bessel_i0f cyl_bessel_i1f dcci ffts_cross_core_sync frexpf get_acc_val get_ar
        get_arch_ver get_coreid get_ctrl get_icache_prl_st get_imm get_pc get_rsvd_cnt get_shmem_sz
        get_smmu_tag_ver get_st_atomic_cfg get_stack_phy_base get_status get_subblockdim get_subblockid
        get_sys_cnt get_sys_va_base get_vms4_sr h2ceil h2cos h2exp h2exp10 h2exp2 h2floor h2log h2log10 h2log2
        h2rcp h2rint h2rsqrt h2sin h2sqrt h2tanh h2trunc ilogbf jnf labs llmax llmin llrintf llroundf mad
        matmul modff norm4df normf param prev remquof rnorm4df rnormf s32 s8 scalblnf
        set_aipp_spr_18 set_aipp_spr_19 set_aipp_spr_20 set_aipp_spr_21 set_aipp_spr_9 set_atomic_add
        set_atomic_bf16 set_atomic_f16 set_atomic_f32 set_atomic_max set_atomic_min set_atomic_none
        set_atomic_s16 set_atomic_s32 set_atomic_s8 set_channel_para set_ctrl set_fmatrix set_fmatrix_b
        set_fpc set_intra_block set_l3d_rpt set_l3d_rpt_b set_loop0_stride_nddma set_loop1_stride_nddma
        set_loop1_stride_outtol1 set_loop1_stride_outtoub set_loop1_stride_ubtoout set_loop2_stride_nddma
        set_loop2_stride_outtol1 set_loop2_stride_outtoub set_loop2_stride_ubtoout set_loop3_para
        set_loop3_stride_nddma set_loop4_stride_nddma set_loop_size_outtol1 set_loop_size_outtoub
        set_loop_size_ubtoout set_lrelu_alpha set_mask_count set_mask_norm set_mov_pad_val set_mte2_nz_para
        set_mte2_src_para set_pad_cnt_nddma set_pad_val_nddma set_pad_val_outtol1 set_pad_val_outtoub
        set_padding set_padding_b set_pcie_rd_ctrl set_quant_post set_quant_pre set_relu_alpha
        set_st_atomic_cfg set_ub_addr_upper_bound set_va_reg_sb set_vector_mask sincospif sk u16 u32 u64 u8
        ullmax ullmin umax umin vabs vabsdif vadd vaddc vaddcs vadds vand vaxpy vbr vbs vcadd vcgadd vcgmax
        vcgmin vci vcmax vcmin vcpadd vcvt vdintlv vdiv vexp vexpdif vgather2 vgatherb vintlv vld vlda vldas
        vlds vldu vldus vln vlrelu vmadd vmax vmaxs vmin vmins vmov vmrgsort4 vmul vmula vmull vmuls vmulscvt
        vneg vnot vor vpack vprelu vrelu vscatter vsel vselr vshl vshls vshr vshrs vsldb vsqrt vsqz vsstb vst
        vsta vstar vstas vsts vstu vstur vstus vsub vsubc vsubcs vtranspose vtrc vunpack vusqz vxor
        wait_flag_dev ynf
    """,
    "AscendC": """
        AIV_CORE_NUM ALIGN_SIZE ASCEND_QUANT_DEFAULT_CFG AcosCompute AdjustSoftMaxRes AippChannelPaddingParams
        AippColorSpaceConvParams AippDataTypeConvParams AippInputFormat AippPaddingParams AippParams
        AippSingleLineParams AippSwapParams Align AlignDown AntiQuantShapeInfo AntiQuantize AntiQuantizeConfig
        AntiQuantizeParams AntiQuantizePolicy AscendAntiQuant AscendAntiQuantConfig AscendAntiQuantParam
        AscendAntiQuantPolicy AscendDeQuantConfig AscendDeQuantParam AscendDeQuantPolicy AscendDequant
        AscendQuant AscendQuantConfig AscendQuantParam AscendQuantPolicy Async AtanImpl AtomicDtype AtomicOp
        BOUNDARY BRCB_BROADCAST_NUMBER BYTE_PER_FRACTAL BaseGlobalTensor BaseLocalTensor BaseTensor BatchNorm
        BilinearInterpolation BinaryReduceSum BroadCastVecToMM CFG_COLUMN_MAJOR CFG_NZ CFG_ROW_MAJOR CO2Layout
        CONV2D_DILATION CONV2D_IMG_SIZE CONV2D_KERNEL_SIZE CONV2D_PAD CONV2D_STRIDE CeilAlign CeilDiv
        CheckLocalMemoryIA CheckLocalMemoryIAParam ClearWorkspace ComputeMean ComputePdMean ComputePdVar
        ComputePdX Conv2D Conv2dParams Conv2dTilling ConvertToFloat Coord CopyCbufToUbuf CopyUbufToGmAlignV2
        CoreType Crd2Idx CreateCubeResGroup CubeGroupMsgHead CubeMsgState CubeResGroupHandle DEFAULT_CFG
        DEFAULT_DATA_COPY_NBURST DEFAULT_DATA_COPY_STRIDE DEFAULT_Log10_CONFIG DEFAULT_Log2_CONFIG
        DEFAULT_Log_CONFIG DataBlock DataCopyCO12DstParams DataCopyL1ToUB DataCopyOutParams
        DataCopyPadGm2UBImpl DataCopyUB2GMImpl DeQuantMode DeepNorm DequantParams Dequantize DequantizeConfig
        DequantizeParams DequantizePolicy DropOut DropOutShapeInfo DuplicateImpl ElemwiseFrame ElemwiseOpBase
        EngineType FULL_MASK FasterGeluV2 Fixpipe FixpipeConfig FixpipeParams FixpipeParamsArch3510
        FixpipeParamsC310 FixpipeParamsM300 FixpipeParamsM310 FixpipeParamsV220 FmatrixMode GeGLU Gemm
        GemmTiling GenGatherIndex GetArchVersion GetConv2dTiling GetDstType GetGemmTiling GetHcclContext
        GetICachePreloadStatus GetL0DataType GetMatmulApiTiling GetMaxValue GetMmDstType GetPosition
        GetProgramCounter GetReduceMaxMinCount GetReduceRepeatMaxMinSpr GetSaturationStrategy
        GetScalarCacheMode GetSsbufBaseAddr GetStoreAtomicConfig GetSubBlockIdxImpl GetTaskRation GetffstMsg
        GroupNorm HALF_DEFAULT_REPEAT_STRIDE HALF_FACTOR HF32Mode HF32TransMode Hccl HcclCMDType HcclDataType
        HcclHandle HcclReduceOp HcclServerConfig HcclServerType IS_RESER_LOAD3D_DEFAULT_CONFIG Impl
        InitConstValue InitConstValueParams InitDump Internal IsBasic IsEqual IsResetLoad3dConfig KfcWorkspace
        LayerNormGrad LayerNormGradBeta LayerNormGradShapeInfo Layout LayoutZMrgZRndRSatNS
        Load2DBitModeConfig0 Load2DBitModeConfig1 Load2DBitModeParam Load3DBitModeConfig0 Load3DBitModeConfig1
        Load3DBitModeParam Load3DSetFMatrixCal Load3DSetPaddingCal LoadData LoadData2DMxParams
        LoadData2DParams LoadData2DParamsV2 LoadData2dParams LoadData2dTransposeParams
        LoadData2dTransposeParamsV2 LoadData3DParamsV1 LoadData3DParamsV2 LoadData3DParamsV2Pro LoadDataImpl
        LoadDataRepeatParam LoadDataRepeatParamWithStride LoadDataUnzip LoadDataWithSparse LoadDataWithStride
        LoadDataWithTranspose LoadImageToLocal LoadImageToLocalParams LoadUnzipIndex Log10Config Log2Config
        LogConfig LogSoftMax LoopMode MASK MC2_BUFFER_LOCATION MakeCoord MakeLayout MakeShape MakeStride
        MakeTensorTrait MarkStamp Matmul MatmulApiConfig MatmulCallBackFunc MatmulClient MatmulClientBase
        MatmulConfigParams MatmulImpl MatmulTiling MatmulType MatmulTypeWithScale McgShfMode MetricsProfStart
        MetricsProfStop Mmad MmadBitModeConfig0 MmadBitModeParams MmadImpl MmadMx MmadParams MmadWithSparse
        MrgSort4 NEG_ONE NUM_EIGHT NUM_FORTYEIGHT NUM_ONE NUM_SIXTEEN NUM_THIRTYTWO Nd2NzParamsV2 NotifyEvent
        Nz2DnParams Nz2NdParams ONE_FOURTH_DEFAULT_REPEAT_STRIDE OOMCheckAddrRange PAD_SIZE Pad PadParams
        PhyPosIsUB PolicyType PreLoad Prod Product ProposalConcat ProposalExtract Quantize QuantizeConfig
        QuantizeParams QuantizePerChannel QuantizePerTensor QuantizePolicy RESERVED_WORKSPACE ReGlu
        ReduceLastND ReduceRAConcatImpl ReduceRAImpl ReduceRALessThanVLImpl ReduceRAOverVLImpl ReduceSumImpl
        ReduceXorSum ReluMode RpSort16 SYNC_AIC_AIV_FLAG SYNC_AIC_FLAG SYNC_AIV_FLAG SYNC_AIV_ONLY_ALL
        ScopeType SelectWithBytesMask SelectWithBytesMaskShapeInfo SetAippFunctions SetFMatrixBitModeConfig0
        SetFMatrixBitModeParams SetFixPipeAddr SetFixPipeClipRelu SetFixPipeConfig SetFixpipeNz2ndFlag
        SetFixpipePreQuantFlag SetFmatrix SetHF32Mode SetHF32TransMode SetHcclContext SetLoadDataBoundary
        SetLoadDataPaddingValue SetLoadDataRepeat SetLoadDataRepeatWithStride SetMMColumnMajor
        SetMMLayoutTransform SetMMRowMajor SetScalarCacheMode SetStoreAtomicConfig SetSyncBaseAddr
        ShapeInfoParams SimpleSoftMax SoftMaxFlashTilingFunc SoftMaxFlashV2TilingFunc SoftMaxGradTilingFunc
        SoftMaxParams SoftMaxTilingFunc SoftmaxFlash SoftmaxFlashV2 SoftmaxFlashV3 SoftmaxGrad
        SoftmaxGradFront SparseMatmulType SplitParams Stride SwiGLU SwishCompute TBufState TMP_UB_OFFSET
        TMP_UB_SIZE TOTAL_L0A_SIZE TOTAL_L0B_SIZE TOTAL_L0C_SIZE TOTAL_L1_SIZE TOTAL_VEC_LOCAL_SIZE TWO_NUM Te
        TensorAttribute TensorDataType TensorShape TilingInfo ToMatmulConfig TransData TransDataConfig
        TransDataParams TransND2NZ TransformParams Tuple UnPad UnPadCompute UnPadParams VA_REG_ARRAY_LEN
        VECTOR_QUANT_MODE VECTOR_QUANT_MODE_L1 VdeqInfo VectorPadding WaitEvent defaultBufIDSize
        defaultGahterMaskMode enable_if_t is_layout is_tensorTrait matmul using_deprecated_header_h
    """,
    "BrcbRepeatParams": """
        repeatStrideMode src0BlkStride src0RepStride src1BlkStride src1RepStride strideSizeMode
    """,
    "GatherRepeatParams": """
        repeatStrideMode src0BlkStride src0RepStride src1BlkStride src1RepStride strideSizeMode
    """,
    "GlobalTensor": "GetLayout",
    "HistogramsBinType": "BIN2 BIN3 BIN4 BIN5 BIN6 BIN7",
    "LoadDist": "DIST_BDINTLV DIST_SPLT2CHN_B16 DIST_SPLT2CHN_B8 DIST_SPLT4CHN_B8",
    "LocalTensor": "GetLayout Print ToFile",
    "MemDsbT": "SEQ",
    "Reg": "DataCopyImpl DuplicateImpl ReduceSumImpl RoundControl Sin StoreMode castTrait",
    "RegTensor": "Print",
    "RoundMode": "CAST_EVEN CAST_ZERO DEFAULT HYBRID",
    "Simt": """
        AtanImpl BytePerm CylBesselI0 CylBesselI1 Frexp Ilogb Jn Norm Norm4d RemQuo Rnorm
        Rnorm4d ScaLbn Sign Sincospi Uni Yn
    """,
    "Std": """
        Impl IntegerSequence MakeIntegerSequence abs add_const add_const_t add_cv add_cv_t
        add_lvalue_reference add_lvalue_reference_t add_pointer add_pointer_t add_rvalue_reference
        add_rvalue_reference_t add_volatile add_volatile_t bool_constant conditional conditional_impl
        conditional_t decay decay_t declval divide enable_if enable_if_t false_type forward forward_as_tuple
        get ignore ignore_t index_sequence integral_constant is_array is_array_v is_base_of is_base_of_v
        is_class is_class_v is_const is_const_v is_constant is_convertible is_convertible_v is_floating_point
        is_floating_point_v is_function is_function_v is_integral is_integral_v is_lvalue_reference
        is_lvalue_reference_v is_one_of is_one_of_value is_one_of_value_v is_pointer is_pointer_v is_reference
        is_reference_v is_referenceable is_rvalue_reference is_rvalue_reference_v is_same is_same_uncvref
        is_same_v is_tuple is_tuple_v is_union is_union_v is_void is_void_v make_index_sequence make_tuple
        move remove_const remove_const_t remove_cv remove_cv_t remove_cvref remove_extent remove_extent_t
        remove_pointer remove_pointer_t remove_reference remove_reference_t remove_volatile remove_volatile_t
        sqrt tie true_type tuple tuple_constraints tuple_element tuple_size tuple_size_v tuple_static_assert
        unwrap_decay_t unwrap_refwrapper
    """,
    "StoreDist": "DIST_MRG2CHN_B16 DIST_MRG2CHN_B8 DIST_MRG4CHN_B8",
    "TBuf": "FreeAllEvent GetTensorCountInQue HasIdleBuffer HasTensorInQue VacantInQue",
    "TPipe": "DestroyWithoutPipeAll InitSpmBuffer ReadSpmBuffer WriteSpmBuffer",
    "TensorTrait": "GetLayout GetShape GetStride LiteLayoutType SetLayout",
    "tiling": """
        BatchNormTiling Conv3DBackpropFilterTilingData Conv3DBackpropInputTilingData Conv3DBpFilterParams
        DeepNormTiling GroupNormTiling LayerNormGradBetaTiling LayerNormGradTiling LogSoftMaxTiling
        Mc2CcTiling Mc2HcommCfg Mc2InitTiling Mc2ServerCfg PadTiling TConv3DApiTiling
        TConv3DBackpropInputTiling TConv3DBpFilterBasicBlockTiling TConv3DBpFilterTiling UnPadTiling
    """,
}
NAMES = {scope: frozenset(text.split()) for scope, text in _LISTS.items()}
# Namespaces that also hold the names of another.
VISIBLE = {"AscendC": ("AscendC", "tiling"), "MicroAPI": ("Reg",)}
C_VARIANT = re.compile(r"(?<=\w)(_v\d)?(_sync)?$")


def has(scope: str, name: str) -> bool:
    """Whether the vendor declares `name` in `scope`, which is "" for the global namespace."""
    listed = C_VARIANT.sub("", name) if name.startswith("asc_") else name
    return any(listed in NAMES.get(each, ()) for each in VISIBLE.get(scope, (scope,)))
