"""Talks to the servers that run models: routes requests, reads replies, and classifies failures."""
