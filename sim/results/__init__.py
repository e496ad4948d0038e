"""What play and a direct solve return."""
