"""Runs kernels on Android phones, through adb."""
