"""All that is known of each coding tool. `table.py` lists them."""
