"""What every engine needs to give a model's regions to kernels. native/regions is the other end."""
