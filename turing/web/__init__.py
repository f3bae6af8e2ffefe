"""The operator's tool: a page on which a person gives an exam's true answers."""
