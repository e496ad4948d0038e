# MOVED to games/linear/__init__.py
