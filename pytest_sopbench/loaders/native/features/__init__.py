"""Optional parts of a suite. ``FEATURES``, in the package above, says which keys lead to which."""
