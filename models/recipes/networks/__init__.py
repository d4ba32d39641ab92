"""Networks that no permissive package defines, written from their architectures. They need only PyTorch."""
