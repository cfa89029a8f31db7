"""Zero-shot protein function prediction."""
