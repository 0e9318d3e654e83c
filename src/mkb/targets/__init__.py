"""The places where a kernel runs: this machine, a phone or an emulator."""
