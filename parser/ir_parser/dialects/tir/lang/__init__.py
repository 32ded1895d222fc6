"""The classes of `tvm.tirx.lang`, whose methods are rules that emit plain IR at the place of the call."""
