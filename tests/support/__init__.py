"""Real parts for the tests to run against, each in a throwaway home."""
