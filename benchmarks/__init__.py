"""Speed and accuracy measurements. Each module prints a Markdown table."""
