"""An agent in another process, recorded through a proxy on loopback."""
