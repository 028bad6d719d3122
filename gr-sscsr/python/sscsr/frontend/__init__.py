"""From a stream of samples to the windows of each signal in it. Training and classification share this."""
