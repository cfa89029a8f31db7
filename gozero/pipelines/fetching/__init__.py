"""Where public data is published, and how it is downloaded."""
