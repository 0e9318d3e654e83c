"""The job queue: how jobs are submitted, whose turn it is, and how a job's state changes."""
