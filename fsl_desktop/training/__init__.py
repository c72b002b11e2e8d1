"""What all training by episodes shares: sampling, the loss, the loop and evaluation."""
