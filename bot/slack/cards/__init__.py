"""Drawing cards, forms and results from stored rows."""
