"""Looking after an installation: control of the daemon, health, doctor and import."""
