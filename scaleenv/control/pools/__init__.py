"""Rules that add nodes to pools and drain them."""
