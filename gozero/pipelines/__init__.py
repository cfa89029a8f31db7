"""The verbs, from files in to files out. Only this package imports Ray."""
