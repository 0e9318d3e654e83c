"""Tools that gather evidence, beyond the verdict, for MoKA's Debugger and Accelerator."""
