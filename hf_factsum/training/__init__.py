"""What all training methods share."""
