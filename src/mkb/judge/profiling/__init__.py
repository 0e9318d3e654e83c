"""Turns samples of a running kernel into the places where its time goes, and its hot loop."""
