"""Taking a human's decision to the request that it is for."""
