"""The process that plays environments for a trainer."""
