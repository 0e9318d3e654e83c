"""Wraps the operating system: files, locks, child processes, the sandbox and MKB_HOME."""
