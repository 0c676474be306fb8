"""Telling the user: the policy, and one file for each channel."""
