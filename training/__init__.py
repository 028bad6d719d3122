"""Semi-supervised training with swapped prediction (arXiv 2311.08179)."""
