"""The bundled suites, one to a folder."""
