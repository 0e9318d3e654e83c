"""The ways in which MoKA spends its iterations. Each is a function of a Search."""
