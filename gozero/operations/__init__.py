"""Job specs, the model registry and its gate, the scheduler, and monitoring."""
