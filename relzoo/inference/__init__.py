"""What `Predictor` is built from: backends, input conversion and explanations."""
