"""The rules of the names that TIRx-lite defines itself. It passes all others on to TIRx."""
