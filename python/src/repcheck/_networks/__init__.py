"""The outputs of PyTorch models' layers."""
