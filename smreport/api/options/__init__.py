"""Options: their declarations, their checks and the records that they become."""
