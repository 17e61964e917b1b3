"""The benchmark and the soak. Both run on loopback only."""
