"""Making noise: the sounds, the programs that play and speak, and the voices."""
