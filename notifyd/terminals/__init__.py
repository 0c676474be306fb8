"""Terminals behind one interface, and the chooser among them."""
