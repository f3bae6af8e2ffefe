"""What is owed, the budget, claims and the ledger."""
