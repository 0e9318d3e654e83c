"""The workers and devices that have joined a farm."""
