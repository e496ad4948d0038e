"""The data behind the parts of a page that a reader can search, pick from and play."""
