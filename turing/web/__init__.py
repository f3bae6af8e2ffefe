"""The pages on which a person operates or takes the test."""
