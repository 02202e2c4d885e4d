"""Other libraries' tensors and states."""
