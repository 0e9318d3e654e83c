"""Training data from verified kernels, the reward, and LoRA and GRPO on TRL, which alone need the `train` extra."""
