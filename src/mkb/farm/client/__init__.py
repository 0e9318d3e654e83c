"""The client's side of a farm."""
