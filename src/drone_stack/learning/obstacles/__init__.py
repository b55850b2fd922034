"""Training the network that marks what is new since teaching."""
