"""The farm's database: its tables, and what is stored in them."""
