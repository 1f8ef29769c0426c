"""Autoware's PTv3 in PyTorch and NumPy, written from its description, to check Tapetum against."""
