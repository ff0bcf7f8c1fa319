"""Pictures of training and of models."""
