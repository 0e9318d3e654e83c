"""Training data from verified kernels, the reward, and LoRA and GRPO on TRL. Only the trainers need the extra."""
