"""Renders a run. The terminal, Markdown and the page all draw the blocks of ``sections``."""
