"""The parts of `train`: its Ray Train driver, its workers and their checkpoints."""
