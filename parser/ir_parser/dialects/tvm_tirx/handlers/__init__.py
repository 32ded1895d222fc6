"""The statements and expressions whose meaning differs from that in TVM 0.27."""
