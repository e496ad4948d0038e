"""What play and analysis share: a match, best responses, certificates and outcomes."""
