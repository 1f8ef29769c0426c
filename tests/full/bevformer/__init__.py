"""BEVFormer in plain PyTorch, on torchvision's and OpenCV's operators, to compare Tapetum with."""
