"""Rules that read the readings and decide: each is written once, as baseline and as controller."""
