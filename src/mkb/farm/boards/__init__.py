"""Leaderboards, which the API derives from ended jobs, so that no worker writes them. docs/web.md has the rules."""
