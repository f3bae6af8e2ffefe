"""Recruiters, batches, the budget and the ledger."""
