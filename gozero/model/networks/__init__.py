"""The networks behind the presets."""
