"""How `mkb.home.cached` checks its entries, and bounds their size."""
