"""TIR, in both the schedulable and the TIRx style."""
