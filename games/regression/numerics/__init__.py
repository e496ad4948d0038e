"""The native methods, most of them compiled: Newton's, the interior-point method, and turns."""
