"""What the model and the ontology embeddings share: the training loop and the EL losses."""
