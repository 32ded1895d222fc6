"""The script language that follows TVM 0.27, as `tvm_tirx` and TVM's main branch have it."""
