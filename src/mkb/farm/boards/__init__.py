"""Leaderboards. The API derives them from jobs that have ended, so no worker writes here. docs/web.md has the rules."""
