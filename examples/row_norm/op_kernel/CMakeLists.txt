add_kernel_sources(
    KERNEL_SRC arch35/row_norm.cpp
    COMPUTE_UNITS ascend950
    AUTO_SYNC false
)
