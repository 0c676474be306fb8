"""Following another machine's notifyd over ssh. That machine owns its sessions; this one keeps a mirror."""
