"""Taking turns: the loop, what strategies see, the referee, schedulers and events."""
