"""Keeping the names of earlier releases importable. Nothing here loads until one of them is asked for."""
