"""What an audit computes. None of it is worded for a reader."""
